"""Reads what a page says about the use of its text: robots directives, a TDM reservation and a licence."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from selectolax.lexbor import LexborHTMLParser

from corpusmill.text.buffers import each_bytes, unpack
from corpusmill.text.html.constants import LICENCE_URLS, META_ROBOTS, META_TDM
from corpusmill.text.html.slim import Slimmed

_REFUSAL = re.compile(r"(?:^|[\s,;])no(?:ai|index)\s*(?:$|[\s,;])", re.IGNORECASE)
_DEED = re.compile(
    r"creativecommons\.org/(?:licenses|publicdomain)/[a-z-]+/\d\.\d(?:/(?:[a-z]{2}|igo)(?![\w.]))?", re.I
)
_OF_A_PICTURE = re.compile(
    r"photo|picture|image|\bicons?\b|\bfonts?\b|music|flickr|commons\.wiki|사진|이미지|아이콘", re.I
)
_OF_THE_TEXT = re.compile(
    r"\b(?:this (?:work|article|page|post|site|blog)|text|contents?|articles?)\b.{0,120}\b(?:under|licensed)\b"
    r"|(?:이|본|별도의) (?:저작물|글|문서|포스트|사이트|블로그)|저작자 ?표시",
    re.IGNORECASE | re.DOTALL,
)
_NOTICE = re.compile(r"foot|licen[cs]e|copyright|ccl", re.IGNORECASE)
_CAPTION = re.compile(r"figure|figcaption|caption|credit|blockquote|comment-(?:body|content)", re.IGNORECASE)
_ANCESTORS_READ, _LINKS_READ = 4, 200


def rights_of(pages: pa.Array, slimmed: Slimmed) -> list[dict[str, Any]]:
    """Return, for each page, the fields that its metadata gains."""
    sizes, found = np.diff(unpack(slimmed.pages)[1]), []
    for page, size, signs in zip(each_bytes(pages), sizes.tolist(), slimmed.facts["rights_end"].tolist(), strict=True):
        # What follows a <meta> cannot change it. A page past the limits would stall the parser.
        found.append(_read(LexborHTMLParser(bytes(page[:signs]))) if size and signs else {})
    return found


def _read(tree: Any) -> dict[str, Any]:
    robots, reservations, declared = [], [], []
    for meta in tree.css("meta[content]"):
        given = meta.attributes
        name = (given.get("name") or given.get("http-equiv") or given.get("property") or "").strip().lower()
        content = (given["content"] or "").strip()[:500]
        if name == "tdm-reservation":
            reservations.append(content)
        elif _REFUSAL.search(content) and name not in ("description", "keywords") and ":" not in name:
            robots.append(content if name in ("robots", "x-robots-tag") else f"{name}: {content}")
        elif "rights" in name or "licen" in name:
            declared += _DEED.findall(content)
    deeds = sorted({f"https://{deed.lower()}/" for deed in (*declared, *_linked_deeds(tree))})
    return {
        META_ROBOTS: robots,
        META_TDM: "1" if "1" in reservations else "".join(reservations[:1]),
        LICENCE_URLS: deeds,
    }


def _linked_deeds(tree: Any) -> Iterator[str]:
    """Yield the links that license the page's text. Many others credit a picture, or merely mention a licence."""
    for link in tree.css('[href*="creativecommons.org" i]')[:_LINKS_READ]:
        if not (deed := _DEED.search(link.attributes["href"])):
            continue
        node, names = link, list[str]()
        while node is not None and node.tag not in ("body", "head") and len(names) <= _ANCESTORS_READ:
            names.append(f"{node.tag} {node.attributes.get('class')} {node.attributes.get('id')}")
            node = node.parent
        words = link.parent.text() if link.tag == "a" else ""
        words = words[max(words.find(link.text()) - 200, 0) :][:400]
        of_the_text = _OF_THE_TEXT.search(words)
        if _CAPTION.search(" ".join(names)) or (_OF_A_PICTURE.search(words) and not of_the_text):
            continue
        declared = "license" in (link.attributes.get("rel") or "").lower() or link.css_first("img")
        if declared or of_the_text or _NOTICE.search(" ".join(names)):
            yield deed[0]
