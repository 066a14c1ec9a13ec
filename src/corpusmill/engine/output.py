"""The output folder: who may write to it, and how a new corpus replaces the old."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from corpusmill.engine.store import DiskStore
from corpusmill.errors import CorpusmillError, RecipeError

# Each folder's record of the files that a run wrote there.
RECORDS = {"audit": "run.json", "corpus": "manifest.json"}
OWN_FOLDERS = (*RECORDS, "state", "work")
_TAG = "CACHEDIR.TAG"  # marks work/ as ours, and tells backup tools to skip it
_TAG_TEXT = "Signature: 8a477f597d28d172789f06886806bc55\n# corpusmill's cache. It holds unmasked text.\n"
_RESERVED = ("README.md", "manifest.json", "run.json", "data/*/part-*", "removed/part-*", "measures/part-*")


class Output:
    def __init__(self, written: str, base: Path) -> None:
        """A relative path starts at `base`."""
        if ":/" in written[2:]:
            raise RecipeError("the output must be a local folder. Write it there, and upload its corpus/.")
        folder = base / Path(written).expanduser()
        self.folder, self._work = folder.absolute(), folder.absolute() / "work"
        self.store = DiskStore(self._work / "cache")
        self.state = str(self.folder / "state")

    def check(self) -> None:
        """Raises if a run would replace something that no run wrote."""
        cure = "Move it, or choose another output folder."
        for path in (self.folder, self._work, *(self.folder / name for name in RECORDS)):
            if path.exists() and not path.is_dir():
                raise RecipeError(f"{path} is a file, where the output needs a folder. {cure}")
        if self._work.is_dir() and any(self._work.iterdir()) and not (self._work / _TAG).exists():
            raise RecipeError(f"{self._work} was not made by corpusmill, which keeps its cache there. {cure}")
        for name in RECORDS:
            for path in self._foreign(name):
                if any(path.match(pattern) and len(path.parts) == pattern.count("/") + 1 for pattern in _RESERVED):
                    raise RecipeError(
                        f"{self.folder / name / path} was not written by a run, which would replace it. {cure}"
                    )

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._work.mkdir(mode=0o700, exist_ok=True)
            self._work.chmod(0o700)
            (self._work / _TAG).write_text(_TAG_TEXT)
            with FileLock(self._work / "lock", blocking=False):
                self._finish_swap()
                self.store.folder.mkdir(exist_ok=True)
                yield
        except Timeout:
            raise CorpusmillError(f"another run is writing to {self.folder}. Wait for it, or choose another.") from None

    def publish(self, linked: Mapping[str, str], texts: Mapping[str, str]) -> None:
        """Build the folders beside the old ones and swap them in. `linked` maps paths to keys in the cache."""
        building = self._work / "building"
        shutil.rmtree(building, ignore_errors=True)
        for path, key in linked.items():
            _link(self.store.folder / key, building / path)
        for path, text in texts.items():
            (building / path).write_text(text, encoding="utf-8", newline="\n")
        for name in RECORDS:
            for foreign in self._foreign(name):
                _link(self.folder / name / foreign, building / name / foreign)
        building.rename(self._work / "ready")
        self._finish_swap()

    def _finish_swap(self) -> None:
        """Also completes a swap that a crash cut short, since `ready` holds the only copy of users' own files."""
        ready = self._work / "ready"
        for name in RECORDS:
            if (ready / name).is_dir():
                if (self.folder / name).exists():
                    (self.folder / name).rename(ready / f"old-{name}")
                (ready / name).rename(self.folder / name)
        shutil.rmtree(ready, ignore_errors=True)

    def _foreign(self, name: str) -> list[Path]:
        folder = self.folder / name
        try:
            record = json.loads((folder / RECORDS[name]).read_bytes())
            ours = {RECORDS[name], *(file["path"] for file in record["outputs"])} if record["corpusmill"] else set()
        except (OSError, ValueError, KeyError, TypeError):
            ours = set()
        found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
        return [path for path in found if path.as_posix() not in ours]


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):  # some file systems have no hard links
        shutil.copy2(source, target, follow_symlinks=False)
