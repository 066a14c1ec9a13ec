"""Joins the files of one LaTeX paper into a single source. Only files of the same paper are ever read."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property, partial

from corpusmill.formats import archives
from corpusmill.formats.chunks import LARGEST_DOCUMENT, Unread
from corpusmill.formats.stream import to_text

Files = Mapping[str, Callable[[], bytes]]

DEEPEST_INPUT = 16
_MOST_INPUTS = 3  # of one file; a repeat is mostly the other branch of a conditional
_LARGEST_STYLE = 200_000
_NAME = r"\{([^{}\n]{1,200})\}"
_OPTION = r"(?:\[[^\]]{0,300}\])?"
_COMMAND = re.compile(
    r"%.*|\\(?:[%\\]|verb\*?(?P<delimiter>[^\sA-Za-z*]).{0,200}?(?P=delimiter)"
    r"|begin\{(?P<code>verbatim|Verbatim|lstlisting|minted)\}"
    r"|(?:input|include|subfile|includestandalone|InputIfFileExists)(?![A-Za-z@])[ \t]*"
    rf"(?P<input>{_NAME}|[\w./-]{{1,200}})"
    rf"|(?:sub)?(?:import|inputfrom|includefrom)\*?\{{(?P<folder>[^{{}}\n]{{0,200}})\}}\s?(?P<import>{_NAME})"
    rf"|(?:usepackage|RequirePackage){_OPTION}(?P<packages>{_NAME})"
    rf"|(?:lstinputlisting|[vV]erbatim[iI]nput|inputminted)(?P<options>{_OPTION})(?:(?P<language>{_NAME})(?=\{{))?"
    rf"(?P<listing>{_NAME})"
    r"|(?P<bibliography>bibliography\s?\{[^{}]{0,500}\}|printbibliography))"
)
# Papers sometimes carry copies of these, whose definitions would turn \frac and \sin into TeX's internals.
_STANDARD_MATHS = re.compile("ams[a-z]+|bm|mathtools")
_END_OF_INPUT = re.compile(r"^\\endinput(?![A-Za-z])(?!.*\\fi)", re.MULTILINE)
_BODY = re.compile(r"^[^%\n]{0,200}?\\begin\{document\}", re.MULTILINE)


class Assembly:
    """Puts the files that a paper's main file names in their place. `taken` collects their paths."""

    def __init__(self, files: Files, main: str, taken: set[str]) -> None:
        self.files, self.main, self.taken = files, main, taken
        self.root = posixpath.dirname(main)
        self.open: list[str] = []
        self.uses = Counter[str]()
        self.size = 0
        self.has_body = False

    def text(self) -> str:
        """Return the whole source."""
        return self._expanded(self.main)

    def _read(self, path: str) -> str:
        content = self.files[path]()
        self.uses[path] += 1
        self.size += len(content)
        if self.size > LARGEST_DOCUMENT:
            raise archives.Bomb
        try:
            return to_text(content).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeError:
            raise Unread("bad_encoding", f"the encoding of {path} cannot be detected; save it as UTF-8") from None

    def _expanded(self, path: str) -> str:
        text = self._read(path)
        if self.open and "\\endinput" in text and (end := _END_OF_INPUT.search(text)):
            text = text[: end.start()]
        if "\\begin{document}" in text and (body := _BODY.search(text)):
            if self.has_body:  # a part that also compiles alone, as with subfiles and standalone
                text = text[body.end() :].partition("\\end{document}")[0].removeprefix("\n")
            self.has_body = True
        self.open.append(path)
        code_ends = [0]
        text = _COMMAND.sub(partial(self._replacement, code_ends), text)
        self.open.pop()
        return text

    def _replacement(self, code_ends: list[int], command: re.Match[str]) -> str:
        if command.lastindex is None or command["delimiter"] or command.start() < code_ends[0]:
            return command[0]
        if command["code"]:  # what a listing shows is not run
            end = command.string.find(f"\\end{{{command['code']}}}", command.end())
            code_ends[0] = len(command.string) if end < 0 else end
            return command[0]
        if command["packages"]:
            return "".join(map(self._style, command["packages"][1:-1].split(","))) + command[0]
        if command["bibliography"]:
            own = posixpath.splitext(self.main)[0] + ".bbl"
            lists = [own] if own in self.files else self._bibliographies
            return self._bibliography(lists[0] if len(lists) == 1 else None) or command[0]
        if command["listing"]:
            return self._listing(command)
        name = (command["input"] or command["import"]).strip('{} "')
        if name.endswith(".bbl"):
            return self._bibliography(self._find(name, ""))
        path = self._find(posixpath.join(command["folder"] or "", name), ".tex", "")
        # An empty line would end the paragraph, so a comment sign takes the command's own line break.
        ending = "%" * command.string.startswith("\n", command.end())
        if path is None or len(self.open) > DEEPEST_INPUT:
            return ending and f" {ending}"
        self.taken.add(path)
        return self._expanded(path).removesuffix("\n") + "\n" + ending

    def _find(self, name: str, *endings: str) -> str | None:
        """Return the path of a file that the paper names, if it lies in the paper's folder and may be read again."""
        starts = self.root, *map(posixpath.dirname, reversed(self.open))
        paths = [posixpath.normpath(posixpath.join(start, name + end)) for start in starts for end in endings]
        # A folder may be given by a macro, or have been flattened when the paper was packed.
        paths += (self._by_name.get(posixpath.basename(name) + end, "") for end in endings)
        inside = (path for path in paths if path.startswith(self.root and f"{self.root}/") and path in self.files)
        return next((path for path in inside if path not in self.open and self.uses[path] < _MOST_INPUTS), None)

    @cached_property
    def _by_name(self) -> dict[str, str]:
        """Return the path of each file in an archive by its base name, where that name is unique."""
        if not isinstance(self.files, dict):  # a folder of loose files may hold many papers
            return {}
        counts = Counter(map(posixpath.basename, self.files))
        return {name: path for path in self.files if counts[name := posixpath.basename(path)] == 1}

    def _style(self, name: str) -> str:
        """Return a style file of the paper's own as LaTeX's `filecontents`, for the sake of its macros."""
        path = None if _STANDARD_MATHS.fullmatch(name.strip()) else self._find(name.strip(), ".sty")
        if (
            path is None
            or self.uses[path]
            or len(self.open) > DEEPEST_INPUT
            or len(self.files[path]()) > _LARGEST_STYLE
        ):
            return ""
        try:
            text = self._expanded(path)
        except Unread:
            return ""
        return f"\\begin{{filecontents}}{{{name.strip()}.sty}}\n{text}\n\\end{{filecontents}}\n"

    @cached_property
    def _bibliographies(self) -> list[str]:
        return [path for path in self._by_name.values() if path.endswith(".bbl")]

    def _bibliography(self, path: str | None) -> str:
        """Return the list that BibTeX or Biber made, which tells what each citation printed."""
        if path is None or self.uses[path]:
            return ""
        text = self._tolerant(path)
        return (
            text if "thebibliography}" in text else f"\\begin{{thebibliography}}{{}}\n{text}\n\\end{{thebibliography}}"
        )

    def _listing(self, command: re.Match[str]) -> str:
        if (path := self._find(command["listing"][1:-1].strip(), "")) is None:
            return ""
        options = command["options"] or (f"[language={command['language'][1:-1]}]" if command["language"] else "")
        first, last = (re.search(rf"{end}line\s?=\s?([0-9]{{1,9}})", options) for end in ("first", "last"))
        lines = self._tolerant(path).split("\n")[
            max(int(first[1]) - 1, 0) if first else 0 : int(last[1]) if last else None
        ]
        return "\n".join([f"\\begin{{lstlisting}}{options}", *lines, "\\end{lstlisting}"])

    def _tolerant(self, path: str) -> str:
        """Return the text of a file that the paper can do without, or "" if it cannot be decoded."""
        try:
            return self._read(path)
        except Unread:
            return ""
