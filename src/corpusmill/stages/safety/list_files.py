"""Options that name the user's lists."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from corpusmill.formats.paths import files_under, placed
from corpusmill.stages.base import Filter, one_or_many

Stamp = tuple[Path, int, int]


def _exist(paths: tuple[Path, ...]) -> tuple[Path, ...]:
    for path in paths:
        if not path.exists():
            raise ValueError(f"names {path}, which does not exist. Give the path of a file or folder")
        if not files_under(path):
            raise ValueError(f"names the folder {path}, which has no files")
    return paths


Paths = Annotated[tuple[Path, ...], BeforeValidator(one_or_many), AfterValidator(_exist)]


class ListFilter(Filter):
    """A filter whose options name files or folders, relative to the recipe."""

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        lists = {
            name: [placed(folder, str(path)) for path in written]
            for name, field in cls.model_fields.items()
            if field.annotation == tuple[Path, ...] and isinstance(written := one_or_many(options.get(name)), list)
        }
        return options | lists


def stamps(files: Iterable[Path]) -> tuple[Stamp, ...]:
    """Return a key under which to keep what was read from the files, until one changes."""
    return tuple((file, (stat := file.stat()).st_size, stat.st_ctime_ns) for file in files)
