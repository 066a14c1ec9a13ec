import gzip

import pytest
from support import Finished, write

import corpusmill as cm


def kept(urls, **options):
    return cm.curate([{"text": "t", "url": url} for url in urls], [{"url_filter": options}]).kept["url"].to_pylist()


def test_what_an_entry_covers():
    entries = "bad.co.kr\nwww.Worse.example.\nkim.github.io\nblogspot.com\n*.xxx\n도박.kr\n9.9.9.9\nhttps://a.example/Adult/\n"
    blocked = [
        "https://bad.co.kr", "http://u:p@x.y.BAD.co.kr:8080/a", "worse.example/1", "https://kim.github.io/",
        "https://any.xxx/", f"https://{'도박.kr'.encode('idna').decode()}/", "http://9.9.9.9/a", "http://www.a.example/adult?x", "https://a.example/%61dult/1",
    ]  # fmt: skip
    others = [
        "https://notbad.co.kr/", "https://bad.co.kr.example/", "https://ok.example/bad.co.kr", "https://bad.co.kr@ok.example/",
        "https://lee.github.io/", "https://lee.blogspot.com/", "https://a.example/adulthood", "https://a.example/", "http://[", None,
    ]  # fmt: skip
    assert kept(blocked + others, block=write("list.txt", entries)) == others


@pytest.mark.parametrize(
    "content",
    [
        b"# hosts\r\n127.0.0.1 localhost\r\n::1 ip6-localhost\r\n0.0.0.0\ta.example b.example # c.example\r\n",
        "a.example\nb.example".encode("utf-16"),
        '\ufeffdomain;why\n"a.example";광고\nb.example;\n'.encode(),
        gzip.compress(b"a.example\rb.example\r"),
    ],
)
def test_lists_as_people_save_them(content):
    urls = ["http://a.example", "http://b.example", "http://c.example", "http://127.0.0.1/"]
    assert kept(urls, block=write("hosts", content)) == urls[2:]


def test_ut1_folders_exceptions_and_a_rerun_after_an_edit():
    write("ut1/adult/domains", "a.example\n")
    write("ut1/adult/usage", "black\n")
    write("ut1/gambling/urls", "b.example/bets\n")
    write("fine.txt", "health.a.example\n")
    urls = ["http://a.example/", "http://b.example/bets/1", "http://health.a.example/", "http://c.example/", None]
    path = write("a.jsonl", [{"text": "t", "url": url} for url in urls])
    stages = [{"url_filter": {"block": "ut1", "allow": "fine.txt"}}]
    run = Finished(path, stages)
    assert [(row["reason"], row["detail"]) for row in run.removed] == [
        ("blocked_url", "adult"),
        ("blocked_url", "gambling"),
    ]
    assert run.summary.funnel["s"][-1].found == {"no_url": 1}
    write("ut1/adult/domains", "c.example\n")
    assert [row["url"] for row in Finished(path, stages).removed] == [urls[1], urls[3]]


def test_an_allow_list_alone_removes_all_else():
    urls = ["https://www.law.go.kr/1", "https://a.example/"]
    assert kept(urls, allow=write("allow.txt", ".go.kr\n")) == urls[:1]


def test_a_list_of_several_blocks():
    write("long.txt", "".join(f"site{k}.example\n" for k in range(150_000)))
    urls = [f"http://site{k}.example/" for k in (*range(55_000, 62_000), 149_999, 150_000)]
    assert kept(urls, block="long.txt") == urls[-1:]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "# nothing\n", "lists no domain"),
        ("a.txt", "Not a list at all", "not domains or URLs, such as"),
        ("a.txt", "||ads.example^\n", "not domains or URLs, such as"),
        ("a.gz", gzip.compress(b"a.example\n" * 1000)[:-12], "damaged"),
        ("blacklists.tar.gz", "x", "Unpack"),
    ],
)
def test_a_list_that_would_block_too_little_is_refused(name, content, message):
    with pytest.raises(cm.RecipeError, match=message):
        kept(["http://a.example"], block=write(name, content))


def test_a_list_is_required():
    with pytest.raises(cm.RecipeError, match="must name a list"):
        kept(["http://a.example"])
