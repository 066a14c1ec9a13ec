"""Builds WARC responses with chosen headers and markup."""

from demo_crawl import article, page, record


def response(url, body="", *headers, status=200, type="text/html", date="2024"):
    built = record(url, body.encode(), status=f"{status} X", headers="\r\n".join([f"Content-Type: {type}", *headers]))
    return built.replace(b"WARC-Date: 2024", f"WARC-Date: {date}".encode())


def html(head="", end="", seed=0):
    return page(article(seed)).decode().replace("</head>", f"{head}</head>").replace("</body>", f"{end}</body>")
