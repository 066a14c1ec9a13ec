"""Reads a binary HWP 5 document with unhwp, and brings that library's Markdown into the common text layout."""

import ctypes
import re
from itertools import compress, islice
from typing import Any

from corpusmill.errors import require_extra
from corpusmill.formats.chunks import Unread
from corpusmill.formats.fields import from_json
from corpusmill.formats.office import blocks
from corpusmill.formats.office.blocks import LOST_EQUATION, LOWERED, RAISED
from corpusmill.formats.office.hwp_equations import equation
from corpusmill.text.markdown import Layout

_HEADER, _FOR_DISTRIBUTION = re.compile(rb"HWP Document File\0{15}.{4}(?P<flags>.)", re.DOTALL), 4
_NO_SCRIPT = "[unhwp:equation-unsupported]"
_FORMULA, _PIPE, _BREAK = "\0", "\1", "\2"  # These stand in for what would be taken for markup. HWP text has none.
_SCRIPT_OR_DOLLARS = re.compile(
    r't":(?:(?<=("script":)) ?("(?:[^"\\]++|\\.)*+")|(?<="text":) ?("(?:[^"\\$]++|\\.)*+\$(?:[^"\\]++|\\.)*+"))'
)
# The library escapes these signs in the author's text, so the bare ones are its own markup.
_INLINE = re.compile(
    r"\\(?P<escaped>[!-~])|\*\**|</?u>|!\[(?:[^\]\\\n]|\\.)*+\]\([^)\n]*+\)|<(?P<shift>su[bp])>(?P<shifted>.*?)</su[bp]>"
    r"|\[(?P<link>(?:[^\]\\\n]|\\.)*+)\]\((?:<[^>\n]*+>|(?:[^()\s]|\([^()\s]*+\))*+)\)|\[\^(?P<note>\d+)\]:?"
)
_TABLE = re.compile(r"\n(\|.*\n)\|(?: :?-+:? \|)+((?:\n\|.*)*)")
_QUOTE = re.compile(r"\n> *")  # The library takes a remark that opens with ※ for a quotation.
_HEADING = re.compile(r"\n(#{1,6}) +(.*)")
_OWN_BULLET = re.compile(r"(\n *)- (?=[^\w\s(\[<\\*“‘「『\"'\0] )")  # a dash before the bullet that the author typed
_INDENT = re.compile(r"\n[ \t\u3000]++(?!- |\d+\. )")
_BLANK_LINES = re.compile(r"\n\n\n+")


def read_hwp(content: bytes, layout: Layout) -> str:
    """Return the text of an HWP 5 file."""
    # The text of such a file is encrypted, and the library would return the notice that stands in for it.
    if (header := _HEADER.search(content)) and header["flags"][0] & _FOR_DISTRIBUTION:
        raise Unread("encrypted", "it is locked for distribution; ask its owner for an unlocked copy")
    require_extra("unhwp", "office")
    import unhwp

    try:
        with unhwp.parse_bytes(content) as document:
            text, formulas = document.markdown, list[str]()
            # The plain text has only the author's dollar signs, and is far cheaper to make than the model.
            if _NO_SCRIPT in text or ("$" in text and text.count("$") != document.plain_text.count("$")):
                text, formulas = _without_formulas(text, _model(document))
    except unhwp.UnhwpError as error:
        if error.kind == unhwp.ErrorKind.ENCRYPTED:
            raise Unread("encrypted", "it has a password; save a copy without one") from None
        if "decompression bomb" in str(error):
            raise Unread("too_large", "a part of it expands over 100 times, like a decompression bomb") from None
        raise Unread("bad_record", f"it is damaged ({error})") from None
    text = _HEADING.sub(lambda found: f"\n{found[1] + ' ' if layout == 'markdown' else ''}{found[2]}", f"\n{text}\n")
    text = _OWN_BULLET.sub(r"\1", _QUOTE.sub("\n", text))
    text = _INLINE.sub(_inline, _without_bold(text.replace("\\<br>", "\\<br\\>").replace("<br>", _BREAK)))
    text = _TABLE.sub(lambda found: f"\n\n{_table(found[1] + found[2], layout)}\n", text)
    text = _BLANK_LINES.sub("\n\n", _INDENT.sub("\n", text.replace(_BREAK, "\n"))).replace(_PIPE, "|")
    remaining = iter(formulas)
    return re.sub(_FORMULA, lambda _: next(remaining, ""), text).strip()


def _model(document: Any) -> str:
    """Return the library's document model as compact JSON. Its public `json` is indented, and four times as large."""
    from unhwp import _native

    if not (pointer := _native.lib.unhwp_to_json(document._handle, _native.UNHWP_JSON_COMPACT)):
        return document.json  # This raises the library's error.
    try:
        return ctypes.string_at(pointer).decode()
    finally:
        _native.lib.unhwp_free_string(pointer)


def _without_formulas(text: str, model: str) -> tuple[str, list[str]]:
    """Return the text with a stand-in for each equation, and the equations in TeX.

    The library's own TeX runs commands into names (`rmH_2O`), so each is made anew from its script in the document
    model. The model also tells the author's dollar signs from those around an equation.
    """
    pieces, scripts, at = list[str](), list[str](), 0
    signs = re.finditer(rf"\$|{re.escape(_NO_SCRIPT)}", text)
    for is_script, script, prose in _SCRIPT_OR_DOLLARS.findall(model):
        script = from_json(script) if is_script else ""
        count = prose.count("$") if prose else script.count("$") + 2 if script.strip() else 1
        own = list(islice(signs, count))
        if len(own) < count or (own[0][0] == _NO_SCRIPT) != bool(is_script and not script.strip()):
            break
        if is_script:
            pieces.append(text[at : own[0].start()])
            scripts.append(script)
            at = own[-1].end()
    else:
        if next(signs, None) is None:
            tex = {script: equation(script) if script.strip() else LOST_EQUATION for script in set(scripts)}
            return _FORMULA.join([*pieces, text[at:]]), [tex[script] for script in scripts]
    # The two disagree, as when a running head has an equation, so the library's TeX stays.
    parts = re.split(r"(\$[^$\n*]{1,1000}\$)", text.replace(_NO_SCRIPT, LOST_EQUATION))
    return _FORMULA.join(parts[::2]), parts[1::2]


def _without_bold(text: str) -> str:
    """Return the text without most marks of bold type, which are too many to remove one by one."""
    return "\\*".join(piece.replace("**", "") for piece in text.split("\\*"))


def _inline(found: re.Match[str]) -> str:
    """Return what one piece of inline markup becomes. Emphasis and pictures become nothing."""
    if (kind := found.lastgroup) is None:
        return ""
    if kind == "escaped":
        return _PIPE if found[kind] == "|" else found[kind]
    if kind == "note":
        return f"[{found[kind]}]"
    text = _INLINE.sub(_inline, found[kind])
    return text if kind == "link" else blocks.shifted(RAISED if found["shift"] == "sup" else LOWERED, text)


def _table(rows: str, layout: Layout) -> str:
    """Return the rows of one of the library's tables, written again without the empty columns of merged cells."""
    lines = [list(map(str.strip, line.replace(_BREAK, "\n").split("|"))) for line in rows.split("\n")]
    cells = [dict(compress(enumerate(line), line)) for line in lines]
    if _PIPE in rows:
        cells = [{k: text.replace(_PIPE, "|") for k, text in row.items()} for row in cells]
    return blocks.table(cells, layout)
