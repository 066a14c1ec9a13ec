"""MediaWiki's markup as plain text. Templates are not expanded; the few that only wrap text give that text."""

import html
import re
from collections.abc import Callable

from corpusmill.text.documents.spans import Shelf, replace_pairs

DEEPEST = 40  # MediaWiki's own limit on nested templates
# For RE2. A text with no match and no title comes out as it went in.
ANY_MARKUP = r"[<\[{&\n\x1a]|''|__|\([ ,;)]|^[*#:;=\pC\pZ-]|[\pC\pZ]$|^.{0,39}\.$"
_REFERENCE_SECTION = re.compile(
    "references|notes|footnotes|citations|sources|bibliography|further reading|external links?|see also|works cited"
    "|notes and references|각주|주석|출처|참고 ?(?:문헌|자료)?|참조|외부 ?링크|바깥 고리|같이 ?보기|관련 항목"
    "|脚注|注釈|出典|参考文献|関連項目|外部リンク|参考资料|參考文獻|參考資料|外部链接|外部連結|参见|參見"
    "|einzelnachweise|weblinks|literatur|siehe auch|notes et références|liens externes|voir aussi"
    "|referencias|enlaces externos|véase también|примечания|ссылки|литература",
    re.IGNORECASE,
)
_KEPT_TAGS, _DROPPED_TAGS = (
    "math|chem|ce|nowiki|pre|code|syntaxhighlight|source",
    "ref|references|gallery|timeline|imagemap|score|graph|mapframe|templatedata",
)
_TAG_PAIR = re.compile(rf"<!--|<({_KEPT_TAGS}|{_DROPPED_TAGS})(?:\s[^<>]{{0,500}})?(?<!/)>", re.IGNORECASE)
_TEMPLATE, _LINK, _TABLE = re.compile(r"(\{\{|\}\})"), re.compile(r"(\[\[|\]\])"), re.compile(r"(\n[ :]*\{\||\n *\|\})")
_PLAIN_LINK = re.compile(r"\[\[(?:[^\[\]|:\n]*\|)?([^\[\]|:\n]*)\]\]")
_NOT_A_LINK = re.compile(
    r"(?i:file|image|category|파일|그림|분류|ファイル|画像|カテゴリ"
    r"|文件|分类|分類|datei|kategorie|fichier|catégorie|archivo|categoría|файл|категория) ?:|[a-z]{2,3}(?:-[a-z]+)?:"
)
_WRAPPERS = {
    "lang": 2,
    "llang": 2,
    "langx": 2,
    "transl": -1,
    "nowrap": 1,
    "nobr": 1,
    "small": 1,
    "ill": 1,
    "nihongo": 1,
    "abbr": 1,
    "quote": 1,
    "인용문": 1,
}
_MATHS = {"math", "mvar", "수학", "수학 변수"}
_EXTERNAL = re.compile(r"\[(?:https?:)?//[^\s\[\]]* ?([^\[\]\n]*)\]")
_MARKUP = re.compile(
    r"''+|__[A-Z가-힣]+__|</?(?:ref|references|span|div|small|big|sub|sup|b|i|u|s|p|center|font|blockquote|poem|abbr|ul|ol|li"
    r"|table|tr|td|th|hr|em|strong|tt|var|nowiki|noinclude|onlyinclude|includeonly|section)(?:\s[^<>]{0,500})?/?>"
)
_HEADING = re.compile(r"\n(={2,6})([^\n]{1,300}?)\1[ \t]*(?=\n)")
_ITEM = re.compile(r"\n(?:([*#])[*#:;]*|[:;]+|-{4,})[ \t]*")
_HOLLOW = re.compile(r"\([ ,;]+\)?|\(\)")  # what removed templates leave in brackets
_BLANK_LINES = re.compile(r"\n\n\n+")
_CELL = re.compile(r"\n *[|!]|\|\||!!")


def clean_wikitext(source: str, title: str = "") -> str:
    shelf = Shelf()

    def tag(mark: re.Match[str], inside: str) -> str:
        name = (mark[1] or "").lower()
        if name in ("math", "chem", "ce"):
            return shelf.put(f"${inside.strip()}$")
        if name in ("pre", "syntaxhighlight", "source") and "\n" in inside:
            return shelf.put("\n```\n{}\n```\n".format(inside.strip("\n")))
        return shelf.put(inside) if name and name in _KEPT_TAGS.split("|") else ""

    text = f"\n{Shelf.cleared(source)}\n"
    text = html.unescape(text) if "&lt;" in text and "<" not in text else text  # WikiExtractor leaves tags escaped
    if "<" in text:
        text = replace_pairs(text, _TAG_PAIR, lambda mark: f"</{mark[1]}>" if mark[1] else "-->", tag)
    if "[" in text or "{" in text:
        text = _PLAIN_LINK.sub(lambda link: link[1], text)
        text = _innermost_first(_innermost_first(text, _LINK, "[[", _link), _TEMPLATE, "{{", _template)
        text = _EXTERNAL.sub(lambda link: link[1], _innermost_first(text, _TABLE, "{|", _table))
    text = _MARKUP.sub("", text) if "<" in text or "''" in text or "__" in text else text
    text = re.sub(r"<br ?/?>", " ", text) if "<br" in text else text
    text = _ITEM.sub(lambda item: "\n- " if item[1] else "\n", _without_references(text))
    text = html.unescape(text) if "&" in text else text
    text = _HOLLOW.sub(lambda hollow: "" if hollow[0].endswith(")") else "(", text) if "(" in text else text
    text = shelf.restore(_BLANK_LINES.sub("\n\n", text.replace("\n- \n", "\n"))).strip()
    return f"{title}\n\n{text}" if title and text and not text.startswith(f"{title}\n") else text


def _innermost_first(text: str, marks: re.Pattern[str], opening: str, replace: Callable[[str], str]) -> str:
    """A mark without its partner is dropped, and its text kept."""
    if opening not in text:
        return text
    pieces = marks.split(text)
    stack = [[pieces[0]]]
    for mark, piece in zip(pieces[1::2], pieces[2::2], strict=True):
        if mark.endswith(opening) and len(stack) <= DEEPEST:
            stack.append([])
        elif not mark.endswith(opening) and len(stack) > 1:
            inside = "".join(stack.pop())
            stack[-1].append(replace(inside))
        stack[-1].append(piece)
    return "".join(piece for level in stack for piece in level)


def _link(inside: str) -> str:
    target, _, label = inside.partition("|")
    return (
        ""
        if _NOT_A_LINK.match(target.lstrip())
        and not (label and target[:1].islower() and "|" not in label and "." not in target)
        else label or target.lstrip(":")
    )


def _template(inside: str) -> str:
    name = inside.partition("|")[0].strip().lower()
    if name not in _WRAPPERS and name not in _MATHS and name not in ("convert", "cvt") and not name.startswith("lang-"):
        return ""
    parts = [part.removeprefix("1=") for part in inside.split("|") if "=" not in part or part.startswith("1=")]
    if name in ("convert", "cvt"):
        return " ".join(parts[1 : 5 if parts[2:3] in (["to"], ["-"], ["and"], ["by"]) else 3])
    return "".join(parts[_WRAPPERS.get(name, 1) :][:1])


def _table(inside: str) -> str:
    rows = (_CELL.split(row)[1:] for row in inside.split("\n|-"))
    cells = ([" ".join(cell.removeprefix("+").rpartition("|")[2].split()) for cell in row] for row in rows)
    return "".join(f"\n{' | '.join(row)}" for row in cells if any(row)) + "\n"


def _without_references(text: str) -> str:
    pieces = _HEADING.split(text)
    if len(pieces) == 1:
        return _without_extracted_references(text)
    parts, skipping, waiting = [pieces[0]], 0, list[tuple[int, str]]()
    for marks, heading, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if not skipping or len(marks) <= skipping:
            skipping = len(marks) * bool(_REFERENCE_SECTION.fullmatch(heading.strip()))
        # A heading is written only once some text comes under it.
        waiting = [*(above for above in waiting if above[0] < len(marks)), (len(marks), heading.strip())]
        if not skipping and body.strip():
            parts += *(f"\n\n{name}\n" for _, name in waiting), body
            waiting = []
    return "".join(parts)


def _without_extracted_references(text: str) -> str:
    """WikiExtractor writes a heading as a line with a full stop, and does not say where its section ends."""
    if ".\n" not in text:
        return text
    lines, skipping = [], False
    for line in text.split("\n"):
        if len(line) < 40 and line.endswith("."):
            skipping = bool(_REFERENCE_SECTION.fullmatch(line[:-1])) or (skipping and len(line.split()) > 3)
        if not skipping:
            lines.append(line)
    return "\n".join(lines)
