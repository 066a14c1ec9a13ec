"""Lists a source's files, and checks them before any work."""

from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from corpusmill.errors import RecipeError
from corpusmill.formats.chunks import Chunk
from corpusmill.formats.corpus_files import carried_types
from corpusmill.formats.documents import NO_PROSE, Documents, ReadOptions
from corpusmill.formats.earlier_outputs import as_corpora, corpus_of
from corpusmill.formats.files import InputFile, find_files
from corpusmill.formats.finding_fields import Ambiguous, find_fields
from corpusmill.formats.path_lists import expanded
from corpusmill.formats.probing import found_fields
from corpusmill.formats.readers import EXTENSIONS, HAVE_FIELDS, format_of, own_reader, parse, require_extras, split
from corpusmill.formats.stream import Stream

Options = TypeVar("Options", bound=ReadOptions)
_FILES_TO_PROBE, _BYTES_TO_PROBE = 3, 1 << 17
_LIKELY_TEXT_FIELDS = {"text", "content", "raw_content", "body", "document", "form", "html", "본문", "내용"}


def input_files(paths: Sequence[str], base: Path, options: ReadOptions) -> list[InputFile]:
    """Return the files under the paths. Raises if they have no known format, or their records lack the text field."""
    return _checked(_listed(paths, base, options, ()), options)


def files_and_options(
    paths: Sequence[str], base: Path, options: Options, exclude: Sequence[Path | str]
) -> tuple[list[InputFile], Options]:
    """Return the files as `input_files` does, and the options with the fields that were found in their JSON."""
    files = _listed(paths, base, options, exclude)
    options = options.model_copy(update={"field_sets": options.field_sets or found_fields(files, options)})
    return _checked(files, options), options


def _listed(paths: Sequence[str], base: Path, options: ReadOptions, exclude: Sequence[Path | str]) -> list[InputFile]:
    own = own_reader(options)
    files = find_files(list(expanded(paths, base)), base, exclude, follow_links=not own or own.follows_links)
    files = as_corpora(files, paths)
    formats = [format_of(file, options) for file in files]
    unknown = [file for file, format in zip(files, formats, strict=True) if format is None]
    if wrong := unknown if len(unknown) == len(files) else [file for file in unknown if file.named]:
        if own and own.extensions:
            raise RecipeError(f"{type(own).__name__} reads .{own.extensions[0]} files, and there are none.")
        known = ", ".join(dict.fromkeys(EXTENSIONS.values()))
        raise RecipeError(f"{wrong[0].name} has no known extension. Set format to one of: {known}.")
    require_extras(formats, options)
    return files


def _checked(files: list[InputFile], options: ReadOptions) -> list[InputFile]:
    _check_fields([(file, format_of(file, options)) for file in sorted(files, key=lambda file: -file.size)], options)
    own = own_reader(options)
    return own.with_companions(files) if own else files


def carried_by(files: Sequence[InputFile]) -> dict[str, pa.DataType]:
    """Return the columns and scores that the documents of earlier corpora among the files carry, with their types."""
    largest = {corpus_of(file): file for file in sorted(files, key=lambda file: file.size) if file.split}
    schemas = [pa.schema([])]
    for file in largest.values():
        with closing(Stream(file)) as stream:
            schemas.append(parse(islice(split(stream, ReadOptions()), 1), "", ReadOptions()).table().schema)
    try:
        return carried_types(pa.unify_schemas(schemas, promote_options="permissive"))
    except pa.ArrowException as error:
        raise RecipeError(f"its corpora differ in the type of a score ({error}). Rename it in one.") from None


def _check_fields(largest_first: list[tuple[InputFile, str | None]], options: ReadOptions) -> None:
    mistakes, is_stray = [], True
    for file in [file for file, format in largest_first if format in HAVE_FIELDS and not file.split][:_FILES_TO_PROBE]:
        with closing(Stream(file)) as stream:
            documents = parse(map(_opening, islice(split(stream, options), 1)), "", options)
        mistakes.append(field_mistake(file.name, table := documents.table(), documents))
        is_stray = is_stray and table["unread"].to_pylist() == [NO_PROSE]
        if mistakes[-1] is None:
            return
    has_others = options.field_sets or any(format not in (*HAVE_FIELDS, None) for _, format in largest_first)
    # A stray JSON file among others is a ledger row, not a wrong recipe.
    if mistakes and largest_first[0][1] in HAVE_FIELDS and not (is_stray and has_others):
        raise RecipeError(mistakes[0])


def _opening(chunk: Chunk) -> Chunk:
    """Return enough of a chunk to show its fields."""
    end = chunk.payload.find(b"\n", _BYTES_TO_PROBE) if chunk.format == "jsonl" else -1
    return chunk._replace(payload=chunk.payload[:end]) if end > 0 else chunk


def field_mistake(name: str, table: pa.Table, documents: Documents) -> str | None:
    """Return the error message for a table in which no record had a text, or None if one had."""
    options = documents.options
    if table["unread"].null_count or "empty" in (reasons := table["unread"].to_pylist()):
        return None
    if "text_not_a_string" in reasons and len(table) > 1:
        detail = table["detail"][reasons.index("text_not_a_string")]
        return f'the field "{options.text_fields[0]}" of {name} holds no text: {detail}.'
    if not (fields := list(documents.fields_seen)):
        return None
    likely = [field for field in fields if field.lower().rpartition(".")[2] in _LIKELY_TEXT_FIELDS]
    hint = "Set text_field to one of them"
    if likely:
        hint = f"Set text_field: {likely[0]}, or add --set text_field={likely[0]}"
    with suppress(Ambiguous):
        if (
            (found := find_fields([documents.record_without_text]))
            and found.records_field
            and not options.records_field
        ):
            hint = f"Set {found}"
    wanted = options.records_field or options.text_fields[0]
    return f'{name} has no field "{wanted}". Its records have: {", ".join(fields[:30])}. {hint}.'
