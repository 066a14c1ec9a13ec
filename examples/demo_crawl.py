"""Writes a small WARC of invented pages: articles in English and Korean, copies of them, spam and a dead link."""

import gzip
import random
import sys
import uuid
from pathlib import Path

PARTS = {
    "en": (
        ["The village library", "A group of retired sailors", "The school orchard", "The night market", "A small bakery",
         "The harbour office", "The mountain railway", "A team of beekeepers", "The old printing house", "The ferry crew"],
        ["repaired", "measured", "opened", "mapped", "painted", "borrowed", "studied", "moved", "rebuilt", "counted"],
        ["the wooden bridge", "a shelf of maps", "the winter garden", "two of the boats", "the clock tower",
         "a path to the spring", "the seed store", "the reading room", "a row of kilns", "the signal lamps"],
        ["with help from the neighbours", "before the first frost", "to mark the end of the harvest", "after a storm",
         "so that the children could use it", "in less than a week", "at the request of the council", "by lantern light",
         "and wrote down all that it learned", "while the river was low"],
    ),
    "ko": (
        ["마을 도서관은", "은퇴한 선원들은", "학교 과수원은", "야시장 상인들은", "작은 빵집은", "항구 사무소는", "산악 철도는",
         "양봉 농가는", "오래된 인쇄소는", "나룻배 사공은"],
        ["이웃의 도움을 받아", "첫서리가 내리기 전에", "추수를 마친 기념으로", "폭풍이 지나간 뒤에", "아이들이 쓸 수 있도록",
         "일주일도 안 되어", "주민 회의의 요청으로", "등불을 밝혀 놓고", "오랜 기록을 살펴 가며", "강물이 줄어든 틈에"],
        ["나무 다리를", "지도 보관함을", "겨울 정원을", "낡은 배 두 척을", "시계탑을", "샘터로 가는 길을", "씨앗 창고를",
         "열람실을", "옹기 가마를", "신호등을"],
        ["고쳤다", "측량했다", "열었다", "그려 두었다", "새로 칠했다", "빌렸다", "조사했다", "옮겼다", "다시 지었다", "살펴보았다"],
    ),
}  # fmt: skip
CONTACTS = {
    "en": "Write to the editor at desk@news.example, or call 212-555-0142 with any corrections.",
    "ko": "제보는 010-0000-1234나 desk@news.example로 보내 주시면 담당자가 확인합니다.",
}


def article(seed: int, language: str = "en", paragraphs: int = 4) -> str:
    """Running prose. Each sentence has a year of its own, so that two articles share few shingles."""
    rng, columns = random.Random(f"{language} {seed}"), PARTS[language]
    texts = []
    for first in range(0, paragraphs * 2, 2):
        if first % 10 == 0:
            sentences = [" ".join(parts) for parts in zip(*(rng.sample(column, 10) for column in columns), strict=True)]
        years = rng.sample(range(1700, 2020), 2)
        pair = zip(sentences[first % 10 :], years, strict=False)
        texts.append(
            " ".join(f"{text} in {year}." if language == "en" else f"{year}년에 {text}." for text, year in pair)
        )
    return "\n\n".join(texts)


def page(text: str, charset: str = "utf-8") -> bytes:
    menu = "".join(f'<li><a href="/{name}">{name}</a></li>' for name in ("Home", "News", "Sport", "Weather", "Contact"))
    body = "".join(f"<p>{paragraph}</p>" for paragraph in text.split("\n\n"))
    return (
        f'<!DOCTYPE html><html><head><meta charset="{charset}"><title>The Example Post</title></head><body>'
        f"<nav><ul>{menu}</ul></nav><main><article>{body}</article></main><footer>&copy; The Example Post</footer></body></html>"
    ).encode("cp949" if charset == "euc-kr" else charset)


def record(url: str, body: bytes, *, status: str = "200 OK", headers: str = "Content-Type: text/html") -> bytes:
    block = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
    header = (
        f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, url)}>\r\n"
        f"WARC-Date: 2024-01-01T00:00:00Z\r\nWARC-Target-URI: {url}\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return header.encode() + block + b"\r\n\r\n"


def crawl() -> list[bytes]:
    pages = []
    for language, charset in (("en", "utf-8"), ("ko", "euc-kr")):
        texts = [article(seed, language, 5) for seed in range(20)]
        texts[:3] = [f"{text}\n\n{CONTACTS[language]}" for text in texts[:3]]
        copies = [*texts[5:8], *(f"{text} ({seed})" for seed, text in enumerate(texts[8:12]))]
        spam = ["\n\n".join([CONTACTS[language]] * 30), " ".join(part for column in PARTS[language] for part in column)]
        pages += [page(text, charset) for text in (*texts, *copies, *spam, texts[0][:80])]
    records = [record(f"https://news.example/{number}", body) for number, body in enumerate(pages)]
    return [*records, record("https://news.example/gone", b"Not found", status="404 Not Found")]


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(gzip.compress(each, mtime=0) for each in crawl()))
