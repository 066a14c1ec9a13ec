"""Works out from sample records where JSON with no `text` field keeps its documents and their text.

The text is the field that has most of the prose, counting once what is stored twice, such as a text and its sentences.
The lists above that field are then told apart into lists of documents and lists of a document's parts. Names of
fields only count as evidence, by the words in them.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, permutations, zip_longest
from typing import Any

from corpusmill.formats.documents import FieldSet
from corpusmill.formats.fields import values_at

_DEEPEST = 12
_LEAST_PROSE = 40  # bytes in the whole sample
_LEAST_DESCRIPTION = 1000  # bytes, for a field such as `description` to be the text of a file of one object
_LONGEST_SENTENCE, _LONGEST_TURN = 200, 600  # bytes, on average
_LEAST_SHARE = 0.1  # of the sample's bytes, for a field whose name does not say that it is text
_SAME_TEXT = 0.4  # of the pairs of adjacent words; unrelated texts share under a tenth
_RIVAL = 0.5  # of the size of the largest field
_LEAST_PASSAGE = 0.1  # of the size of the questions on it, or of the web page that it was taken from
_MOST_CANDIDATES = 24


def _named(words: str) -> re.Pattern[str]:
    """Return a pattern for names that hold one of the words, in the form that `_words` gives them."""
    return re.compile("|".join(rf"\b{word}s?\b" if word.isascii() else word for word in words.split()))


_TEXT = _named("text txt content body form passage context corpus article story sentence utterance 본문 내용 원문")
_ABOUT = _named(
    "title subtitle headline name summar(?:y|ie) abstract abstractive extractive description desc comment note keyword "
    "topic subject license licence copyright caption label feedback evaluation rubric persona situation "
    "documentation help usage reference evidence synopsis 제목 요약 설명 요지 줄거리 댓글"
)
_OWN = _named("title headline url link author writer publisher 제목 저자 작성자")  # A part has none of its own.
_TITLE = _named("title headline subject 제목")
_TURN = _named("speaker participant role sender turn utterance 화자 발화")
_PARTS = _named(
    "paragraph para sentence sent utterance utter line turn message segment page section script dialog dialogue "
    "conversation chat chapter scene unit 문장 문단 단락 발화 대화 장면"
)
_SECTION = _named("intro introduction background body main method discussion conclusion outro 서론 본론 본문 결론")
_PIECES = re.compile(r"\b(?:parts|content)\[\](?:\.text)?$")  # of one message, in the APIs of chat models
_SOURCE_FORM, _COMMENTS, _LINK = _named("html raw"), _named("comment 댓글"), _named("url link")
_COLLECTION = _named("data dataset document doc item record row result article post review entries example news 목록")
_ASKS = _named("question q query prompt instruction user human 질문")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3]")
_TAG, _COMMAND = re.compile(r"</?\w[^<>]*>"), re.compile(r" (?:&&|\|\||--?[a-z])")
_TOKEN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|\w+")
_ORIGINAL = _named("original orginal source src")
_ANSWERS = _named("answer a response reply output assistant bot system 답변 응답")


class Ambiguous(Exception):
    """Raised with the field sets that are about equally plausible."""


@dataclass
class _Field:
    """A field is all the strings at one path, such as `document[].paragraph[].form`."""

    path: str
    strings: list[str]

    @cached_property
    def size(self) -> int:
        """Return the bytes of prose. A string that is repeated, like a category, counts once."""
        return sum(len(string.encode(errors="replace")) for string in set(self.strings) if _is_prose(string))

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return {pair for string in set(self.strings) for pair in pairwise(_TOKEN.findall(string))}

    @property
    def name(self) -> str:
        """Return the words of its last key."""
        return _words(self.path.rstrip("[].*").rpartition(".")[2])

    @property
    def parent(self) -> str:
        return self.path.rpartition(".")[0]

    @property
    def is_about(self) -> bool:
        """Return whether its name says that it describes the text, as a title or a summary does."""
        return bool(_ABOUT.search(self.name)) and not _ORIGINAL.search(self.name)

    def is_within(self, other: "_Field") -> bool:
        return len(self.pairs & other.pairs) >= _SAME_TEXT * max(len(self.pairs), 1)


def find_fields(records: Sequence[Any], *, one_to_a_file: bool = False) -> FieldSet | None:
    """Return the options that read records like these, or None if they hold no text. Raises Ambiguous."""
    fields = _fields(records)
    distinct: list[_Field] = []
    for field in fields:
        if not any(field.is_within(larger) for larger in distinct):
            distinct.append(field)
    if not distinct:
        return None
    best = _main_field(distinct)
    others = [field for field in distinct if field is not best and not _annotates(field, best)]
    if any(_asks_about(field, best) for field in distinct):
        others = [field for field in others if not re.search(r"\banswers?\b", _own_words(field, best))]
    if best.size < _LEAST_PROSE or (one_to_a_file and _is_incidental(best, records)):
        return None
    rivals = [field for field in others if field.size >= _RIVAL * best.size]
    if rivals or best.size < sum(field.size for field in others):
        raise Ambiguous(*(_field_set(field, records) for field in [best, *(rivals or others)][:3]))
    return _field_set(_best_version(best, fields), records)


def _main_field(fields: list[_Field]) -> _Field:
    """Return the largest field, unless it holds questions on another, or comments or summaries of one near its size."""
    largest, texts = fields[0], [field for field in fields if not field.is_about]
    for field in texts if "+" not in largest.path else ():
        is_passage = _asks_about(largest, field) and not _annotates(field, largest)
        if is_passage and field.size >= _LEAST_PASSAGE * largest.size:
            return field
    rivals = [field for field in texts if field.size >= _RIVAL * largest.size] or [largest]
    return next((field for field in rivals if not _COMMENTS.search(_words(field.parent))), rivals[0])


def has_no_text(record: Any) -> bool:
    """Return whether the only record of a file holds settings or labels, as package.json does."""
    try:
        return find_fields([record], one_to_a_file=True) is None
    except Ambiguous:
        return False


def _is_incidental(text: _Field, records: Sequence[Any]) -> bool:
    """Return whether the prose is only what a file of settings or a schema has, such as a `description`."""
    is_listed, mean = "[]" in text.path or "*" in text.path, text.size / len(set(text.strings))
    if text.is_about:
        return mean < (_LONGEST_SENTENCE * 2 if is_listed else _LEAST_DESCRIPTION)
    if _TEXT.search(text.name) or "+" in text.path or ("[]" in text.path and _PARTS.search(_words(text.path))):
        return False
    return text.size < _LEAST_SHARE * len(str(records).encode(errors="replace")) or (
        mean < _LONGEST_SENTENCE and not is_listed
    )


def _is_prose(string: str) -> bool:
    """Return whether a string is words in a sentence, and not a name, a code, a path or a command."""
    head = string[:200]
    if not head.isascii():
        has_words = " " in head or len(_UNSPACED.findall(head)) >= 8
        return has_words and 3 * sum(map(str.isalpha, head)) >= len(head)
    tokens = _TAG.sub(" ", head).split()
    words = sum(token.strip(".,;:!?()\"'").replace("'", "").isalpha() for token in tokens)
    return words >= max(4, 0.6 * len(tokens)) and not _COMMAND.search(head)


def _fields(records: Sequence[Any]) -> list[_Field]:
    """Return the fields that hold prose, largest first."""
    strings = defaultdict[str, list[str]](list)
    for record in records:
        _collect(record, "", strings, _DEEPEST)
    fields = [field for path, found in strings.items() if (field := _Field(path, found)).size and _is_running(field)]
    largest = {field.path for field in sorted(fields, key=lambda field: -field.size)[:_MOST_CANDIDATES]}
    fields = [field for field in fields if field.path in largest]
    fields = [field for field in fields if not any(_is_source_of(field, other) for other in fields)]
    return sorted(_with_exchanges(_with_sections(fields)), key=lambda field: -field.size)


def _is_source_of(source: _Field, text: _Field) -> bool:
    """Return whether a field such as `raw_html` is the page that the text beside it was taken from."""
    if not _SOURCE_FORM.search(source.name) or _SOURCE_FORM.search(text.name) or text.is_about:
        return False
    is_marked_up = any(map(_TAG.search, source.strings))
    return (
        is_marked_up
        and source.parent == text.parent
        and text.size >= _LEAST_PASSAGE * source.size
        and text.is_within(source)
    )


def _is_running(field: _Field) -> bool:
    """Return whether prose is a fair part of a field, unlike in a list of words or of names."""
    return 3 * field.size >= sum(len(string.encode(errors="replace")) for string in set(field.strings))


def _collect(value: Any, path: str, strings: dict[str, list[str]], depth: int) -> None:
    if isinstance(value, str):
        strings[path].append(value)
    elif isinstance(value, list) and depth:
        for item in value:
            _collect(item, f"{path}[]", strings, depth - 1)
    elif isinstance(value, dict) and depth:
        is_list = _is_numbered(value)
        for key, inner in value.items():
            step = "*" if is_list else key
            _collect(inner, f"{path}.{step}" if path else step, strings, depth - 1)


def _is_numbered(value: dict[str, Any]) -> bool:
    """Return whether an object stands for a list: its keys are numbered, as HS01, SS01 and HS02 are, or are ids."""
    if len(value) < 2 or len(set(map(type, value.values()))) > 1:
        return False
    if len(value) > 20 and isinstance(next(iter(value.values())), dict):
        return _are_alike(value)
    numbered = sum(any(map(str.isdigit, key)) and not _ABOUT.search(_words(key)) for key in value)
    # A tree of messages that are keyed by id has a root with a plain name.
    has_root = numbered >= 2 and all(isinstance(inner, dict) for inner in value.values()) and _are_alike(value)
    return numbered >= len(value) - has_root


def _are_alike(objects: dict[str, Any]) -> bool:
    first = next(iter(objects.values()))
    return all(inner.keys() & first.keys() for inner in objects.values())


def _with_sections(fields: list[_Field]) -> list[_Field]:
    """Return the fields, with the sections of one text as one field: `intro+body+conclusion`, or `part1+part2`."""
    groups = defaultdict[object, list[_Field]](list)
    for field in fields:
        is_string = not field.path.endswith(("]", "*")) and not field.is_about
        kind = "section" if _SECTION.fullmatch(field.name) else field.name
        group = groups[(field.parent, kind) if is_string else field.path]
        (
            groups[field.path] if any(field.is_within(other) or other.is_within(field) for other in group) else group
        ).append(field)
    return [_joined(group) for group in groups.values()]


def _with_exchanges(fields: list[_Field]) -> list[_Field]:
    """Return the fields, with a question, its `input` if it has one, and the answer beside it as one field."""
    for question, answer in permutations(fields, 2):
        asks, answers = _differing_step(question, answer)
        if _ASKS.search(asks) and _ANSWERS.search(answers):
            inputs = [field for field in fields if _differing_step(question, field) == (asks, "input")]
            is_own = inputs and not any(inputs[0].is_within(field) for field in fields if field is not inputs[0])
            parts = [question, *(inputs if is_own else ()), answer]
            return [_joined(parts), *_with_exchanges([field for field in fields if field not in parts])]
    return fields


def _differing_step(first: _Field, second: _Field) -> tuple[str, str]:
    """Return the words of the one step in which two paths differ, or nothing if they cannot be joined with `+`."""
    steps = [
        pair for pair in zip_longest(first.path.split("."), second.path.split("."), fillvalue="]") if pair[0] != pair[1]
    ]
    if len(steps) != 1 or any(step.endswith(("]", "*")) for step in steps[0]):
        return "", ""
    return _words(steps[0][0]), _words(steps[0][1])


def _joined(fields: list[_Field]) -> _Field:
    """Return one field for several whose paths differ in one step."""
    if len(fields) == 1:
        return fields[0]
    steps = zip(*(field.path.split(".") for field in fields), strict=True)
    path = ".".join("+".join(dict.fromkeys(names)) for names in steps)
    return _Field(path, [string for field in fields for string in field.strings])


def _annotates(field: _Field, text: _Field) -> bool:
    """Return whether a field is about the text: a title, a summary, or questions on it."""
    own = _own_words(field, text)
    is_about = not _ORIGINAL.search(field.name) and (_ABOUT.search(own) or "metadata" in own)
    return bool(is_about) or _asks_about(field, text)


def _asks_about(field: _Field, text: _Field) -> bool:
    """Return whether a field holds questions on a passage."""
    is_question, is_passage = _is_question(_own_words(field, text)), not _is_question(_own_words(text, field))
    return is_question and is_passage and bool(_TEXT.search(text.name))


def _is_question(words: str) -> bool:
    return bool(_ASKS.search(words) or re.search(r"\bqas?\b", words))


def _own_words(field: _Field, other: _Field) -> str:
    """Return the words in the steps of a field's path that another field's path does not have."""
    shared = other.path.split(".")
    return _words(" ".join(step for step in field.path.split(".") if step not in shared))


def _best_version(text: _Field, fields: list[_Field]) -> _Field:
    """Return the plainest field that holds the same text: a whole before its pieces, `form` before `raw_form`."""
    versions = [
        field
        for field in fields
        if field is text or (field.size >= 0.75 * text.size and text.is_within(field) and not field.is_about)
    ]
    return min(versions, key=lambda field: (field.path.count("[]"), not _TEXT.fullmatch(field.name), -field.size))


def _field_set(text: _Field, records: Sequence[Any]) -> FieldSet:
    """Return the options that read a field, by finding the innermost list above it whose items are documents."""
    chosen, above = FieldSet(text_field=text.path), [record for record in records if isinstance(record, dict)]
    levels = list(re.finditer(r"(?:\[\])+|(?<![^.])\*", text.path))
    for level in levels:
        path, rest = text.path[: level.end()], text.path[level.end() + 1 :]
        items = [item for record in records for item in values_at(record, path) or ()]
        name, is_last = _Field(path, []).name, level is levels[-1]
        if _are_turns(items, name, text, is_last):
            break
        if (not rest and _is_column(path, items, above, text)) or _are_documents(
            items, above, name, text, is_last, chosen.records_field
        ):
            chosen = FieldSet(records_field=path.removesuffix("[]"), text_field=rest or "text")
        above = items
    return chosen


def _is_column(path: str, strings: list[Any], above: list[Any], text: _Field) -> bool:
    """Return whether bare strings are documents: long ones keyed by id, or a table's column beside one of titles."""
    if path == "*":
        return len(above) == 1 and not _is_short(text)
    columns = above[0].items() if len(above) == 1 and isinstance(above[0], dict) else ()
    return not _PARTS.search(text.name) and any(
        isinstance(column, list | dict) and len(column) == len(strings) and _OWN.search(_words(key))
        for key, column in columns
    )


def _are_turns(items: list[Any], name: str, text: _Field, is_last: bool) -> bool:
    """Return whether items without titles are the messages of a chat, or the timed lines of a transcript."""
    keys = _keys(items, 3)
    if not keys or _TITLE.search(keys) or _LINK.search(own := _keys(items, 1)):
        return False
    if not is_last:
        return bool(re.search(r"\brole\b", keys)) and not _COLLECTION.search(name) and bool(_PIECES.search(text.path))
    is_timed = re.search(r"\b(?:start|begin)\b", own) and re.search(r"\bend\b(?! date)", own)
    return bool(is_timed or _PARTS.search(name)) and _is_short(text, _LONGEST_TURN)


def _is_short(text: _Field, longest: int = _LONGEST_SENTENCE) -> bool:
    return text.size < longest * len(set(text.strings))


def _are_documents(items: list[Any], above: list[Any], name: str, text: _Field, is_last: bool, outer: object) -> bool:
    """Return whether the items of a list are documents, and not the parts of the object above them."""
    keys = _keys(items, 3)
    has_own, is_titled = _OWN.search(keys), _OWN.search(_keys(above, 2))
    is_turn = is_last and _TURN.search(f"{_keys(items, 1)} {text.name}") and not _has_many_lines(text)
    if is_turn and (not has_own or _PARTS.search(name)):
        return False
    if _PARTS.search(name) and not (re.search("dialog|conversation|chat|대화", name) and not is_last):
        return bool(has_own and not is_titled and not outer)
    if outer:
        return bool(_OWN.search(_keys(items, 2)) and (_COLLECTION.search(name) or not is_titled))
    if not keys and _TEXT.search(name) and _is_short(text) and (is_titled or len(above) > 1):
        return False  # such as an `article` that is stored as a list of sentences
    if has_own or _COLLECTION.search(name):
        return True
    if is_titled and (_TEXT.search(name) or (is_last and re.search(r"\bpage\b", _keys(items, 1)))):
        return False
    if not is_last:
        return True
    is_one_of_many = len(above) > 1 and not re.search(r"\bid\b", keys)
    return bool(keys) and not _PARTS.search(text.name) and not (_is_short(text) and (is_titled or is_one_of_many))


def _has_many_lines(text: _Field) -> bool:
    return sum(string.count("\n") for string in text.strings) >= 2 * len(text.strings)


def _keys(items: list[Any], depth: int) -> str:
    """Return the words in the keys of some objects, and of the objects inside them but not in lists."""
    objects = [item for item in items[:50] if isinstance(item, dict)]
    inner = [value for item in objects for value in item.values() if isinstance(value, dict)]
    own = " ".join(map(_words, {key for item in objects for key in item}))
    return f"{own} {_keys(inner, depth - 1)}" if depth > 1 and inner else own


def _words(name: str) -> str:
    """Return the words of a name in lower case: "news title" for newsTitle and for news_title_1."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
