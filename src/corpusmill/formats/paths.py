"""Resolves local paths as users write them in a recipe or a call."""

import os
from collections.abc import Sequence
from pathlib import Path

PathLike = str | os.PathLike[str]
OneOrMorePaths = PathLike | Sequence[PathLike]


def path_list(paths: OneOrMorePaths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def placed(folder: Path, written: PathLike) -> Path:
    """Resolve a path against the recipe's folder, expanding ~. Path.expanduser would raise for ~draft.txt."""
    return folder / os.path.expanduser(written)


def placed_unless_url(folder: Path, written: str) -> str:
    return written if "://" in written else str(placed(folder, written))


def files_under(path: Path) -> list[Path]:
    """Return the files under a path. Hidden ones are left out, except in a site's .well-known folder."""

    def is_hidden(file: Path) -> bool:
        return any(part.startswith(".") and part != ".well-known" for part in file.relative_to(path).parts)

    return (
        sorted(file for file in path.rglob("*") if file.is_file() and not is_hidden(file)) if path.is_dir() else [path]
    )
