"""A paper's LaTeX, reduced to its title, abstract and body. Maths stays as it was written."""

import re
from collections.abc import Callable
from typing import NamedTuple

from corpusmill.text.documents.spans import Shelf, replace_pairs

DEEPEST_MACRO = 8
_LONGEST_ARGUMENT = 20_000
_VERBATIM = re.compile(r"\\begin\{(verbatim\*?|lstlisting|minted|Verbatim)\}|\\(?:url|href)\{|\\verb\*?([^\sA-Za-z*])")
_COMMENT = re.compile(r"(\\[%\\])|%.*(?:\n[ \t]*(?=[^\n]))?")
_LEFT_OUT = re.compile(
    r"\\begin\{(comment|thebibliography|references|filecontents\*?|tikzpicture|picture)\}|\\iffalse(?![A-Za-z])"
)
_DEFINITION = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|DeclareRobustCommand|(DeclareMathOperator))\*?"
    r"\s{0,9}\{?\s{0,9}\\([A-Za-z@]+)\s{0,9}\}?"
    r"\s{0,9}(?:\[(\d)\]\s{0,9}(?:\[([^\]\n]{0,200})\])?)?\s{0,9}(?=\{)"
    r"|\\[egx]?def\s{0,9}\\([A-Za-z@]+)\s{0,9}((?:#\d){0,9})\s{0,9}(?=\{)"
)
_NOT_SIMPLE = re.compile(r"\\(?:[egx]?def|if[a-z]*|csname|expandafter|let|[A-Za-z]*@)(?![A-Za-z])(?<!\\iff)")
_COMMAND = re.compile(r"\\(?:[A-Za-z]+|.)")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_OPTION = re.compile(r"\*?[ \t]{0,9}(?:\[[^\]\n]{0,200}\])?\s{0,9}")
# Commands that set the page or name the authors, with how many arguments each takes
_NOISE = {
    0: "maketitle tableofcontents noindent centering newpage clearpage printbibliography makeatletter makeatother "
    "smallskip medskip bigskip draft",
    1: "title author address affiliation affil institute email thanks date pacs keywords label vspace usepackage "
    "bibliography bibliographystyle addbibresource includegraphics pagestyle thispagestyle preprint altaffilmark",
    2: "setlength setcounter addtolength altaffiltext",
}
_ARGUMENTS = {f"\\{name}": count for count, names in _NOISE.items() for name in names.split()}


class Macro(NamedTuple):
    body: str
    arguments: int
    default: str | None = None


class Paper(NamedTuple):
    title: str
    text: str


class _Reader:
    """Reads arguments. Its work has a budget, since unclosed braces and macros that call themselves have no end."""

    def __init__(self, size: int) -> None:
        self.budget = 20 * size + 100_000

    def group(self, text: str, place: int) -> tuple[str, int] | None:
        if text[place : place + 1] != "{" or self.budget < 0:
            return None
        depth = 0
        for mark in _BRACE.finditer(text, place, place + _LONGEST_ARGUMENT):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth == 0:
                self.budget -= mark.end() - place
                return text[place + 1 : mark.start()], mark.end()
        self.budget -= _LONGEST_ARGUMENT
        return None

    def arguments(self, text: str, place: int, count: int) -> tuple[list[str], int] | None:
        found = []
        for _ in range(count):
            place += text[place : place + 1].isspace()
            token = _COMMAND.match(text, place)
            single = (token[0], token.end()) if token else (text[place : place + 1], place + 1)
            if (argument := self.group(text, place) if single[0] == "{" else single) is None:
                return None
            found.append(argument[0])
            place = argument[1]
        return found, place

    def first(self, text: str, command: str) -> str:
        found = re.search(rf"\\{command}(?![A-Za-z]){_OPTION.pattern}(?=\{{)", text)
        return ((found and self.group(text, found.end())) or ("",))[0]


def _rewritten(text: str, pattern: re.Pattern[str], rewrite: Callable[[re.Match[str]], tuple[str, int] | None]) -> str:
    """Like `sub`, where a replacement also says how far it reaches."""
    parts, place = list[str](), 0
    for mark in pattern.finditer(text):
        if mark.start() >= place and (result := rewrite(mark)):
            parts += text[place : mark.start()], result[0]
            place = result[1]
    return "".join([*parts, text[place:]])


def _take_macros(text: str, reader: _Reader) -> tuple[str, dict[str, Macro]]:
    macros = {}

    def define(mark: re.Match[str]) -> tuple[str, int] | None:
        if (found := reader.group(text, mark.end())) is None:
            return None
        body, count = f"\\operatorname{{{found[0]}}}" if mark[1] else found[0], int(mark[3] or len(mark[6] or "") // 2)
        if not _NOT_SIMPLE.search(body):
            macros[f"\\{mark[2] or mark[5]}"] = Macro(body.replace("\\xspace", ""), count, mark[4])
        return "", found[1]

    return _rewritten(text, _DEFINITION, define), macros


def _expanded(text: str, macros: dict[str, Macro], reader: _Reader, active: tuple[str, ...] = ()) -> str:
    """A macro is not expanded within its own expansion."""

    def expand(mark: re.Match[str]) -> tuple[str, int] | None:
        name, place = mark[0], mark.end()
        if name in _ARGUMENTS:
            option = _OPTION.match(text, place) if _ARGUMENTS[name] else None
            found = reader.arguments(text, option.end() if option else place, _ARGUMENTS[name])
            return found and ("", found[1])
        if (macro := macros.get(name)) is None or name in active or len(active) >= DEEPEST_MACRO or reader.budget < 0:
            return None
        optional = [] if macro.default is None else [macro.default]
        if optional and text[place : place + 1] == "[" and (end := text.find("]", place, place + 200)) > 0:
            optional, place = [text[place + 1 : end]], end + 1
        if (found := reader.arguments(text, place, macro.arguments - len(optional))) is None:
            return None
        values = [_expanded(value, macros, reader, (*active, "")) for value in optional + found[0]]
        reader.budget -= len(macro.body) + macro.body.count("#") * max(map(len, values), default=0) + 10
        if reader.budget < 0:
            return None
        body = (
            re.sub(r"#([1-9])", lambda number: "".join(values[int(number[1]) - 1 :][:1]), macro.body)
            if values
            else macro.body
        )
        return _expanded(body, macros, reader, (*active, name)), found[1] + 2 * (
            not values and text.startswith("{}", place)
        )

    return _rewritten(text, _COMMAND, expand) if "\\" in text else text


def clean_paper(source: str) -> Paper:
    shelf, reader = Shelf(), _Reader(len(source))

    def verbatim_end(mark: re.Match[str]) -> str:
        return f"\\end{{{mark[1]}}}" if mark[1] else mark[2] or "}"

    text = re.sub(r"\\(begin|end) +\{", r"\\\1{", Shelf.cleared(source).replace("\r\n", "\n"))
    text = re.sub(r"\n[ \t]*%.*", "", f"\n{text}")  # whole lines first: one may hold half of a verbatim pair
    text = replace_pairs(
        text, _VERBATIM, verbatim_end, lambda mark, inside: shelf.put(mark[0] + inside + verbatim_end(mark))
    )
    text, macros = _take_macros(_COMMENT.sub(lambda mark: mark[1] or "", text), reader)
    text = replace_pairs(text, _LEFT_OUT, lambda mark: f"\\end{{{mark[1]}}}" if mark[1] else "\\fi", lambda *_: "")

    preamble, begins, body = text.partition("\\begin{document}")
    preamble, body = (preamble, body.partition("\\end{document}")[0]) if begins else ("", preamble)
    abstract = (
        reader.first(preamble, "abstract") or preamble.partition("\\begin{abstract}")[2].partition("\\end{abstract}")[0]
    )
    title = " ".join(_expanded(reader.first(text, "(?:icml)?title"), macros, reader).replace("\\\\", " ").split())
    body = _expanded(f"\\begin{{abstract}}{abstract}\\end{{abstract}}\n{body}" if abstract else body, macros, reader)
    body = re.sub(r"\n\s*\n", "\n\n", "\n".join(line.rstrip() for line in body.split("\n"))).strip()
    return Paper(shelf.restore(title), shelf.restore(f"{title}\n\n{body}".strip() if body else ""))
