"""Reads a run's token shards as a PyTorch dataset."""

from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from corpusmill.errors import RecipeError, require_extra, suggest
from corpusmill.formats.manifest import SPLITS, corpus_folder, read_manifest
from corpusmill.formats.paths import PathLike
from corpusmill.formats.token_files import FORMATS, MANIFEST_VERSION

require_extra("torch", "train")
import torch  # noqa: E402
from torch import distributed  # noqa: E402
from torch.utils.data import IterableDataset, get_worker_info  # noqa: E402

IGNORED = -100  # the label that losses skip

Batch = dict[str, torch.Tensor]


class TokenDataset(IterableDataset[Batch]):
    """Yields one rank's batches in the order that the run wrote them. Use DataLoader(dataset, batch_size=None).

    `input_ids` and `labels` are batch_size x sequence_length, and equal but for padding, since Hugging Face models
    shift the labels themselves. Every rank gets the same number of steps: what is left of a phase after its last whole
    step is dropped.
    """

    def __init__(
        self,
        output: PathLike,
        *,
        batch_size: int = 1,
        split: str = "train",
        phase: str | None = None,
        domain: str | None = None,
        sequence_length: int | None = None,
        start_step: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        """Open a run's shards.

        The rank and world size are by default torch.distributed's, and the sequence length is each phase's own.
        `domain` selects the validation documents of one domain.
        """
        is_shared = distributed.is_available() and distributed.is_initialized()
        self.rank = rank if rank is not None else distributed.get_rank() if is_shared else 0
        self.world_size = world_size if world_size is not None else distributed.get_world_size() if is_shared else 1
        self.batch_size, self.start_step = batch_size, start_step
        if batch_size < 1 or start_step < 0 or not 0 <= self.rank < self.world_size or (sequence_length or 1) < 1:
            raise RecipeError(
                "batch_size and sequence_length must be 1 or more, start_step 0 or more, and rank < world_size."
            )
        corpus, record = _record(Path(output))
        kind = _Rows if record["format"] == "parquet" else _Stream
        chosen = _chosen(record, split, phase)
        chosen = chosen if domain is None else [_of_domain(chosen[0], split, domain)]
        self._phases = [kind(corpus, record, each, sequence_length) for each in chosen]
        self._starts = np.cumsum([0, *(each.samples // (batch_size * self.world_size) for each in self._phases)])
        if not self.steps:
            most = max(each.samples for each in self._phases)
            raise RecipeError(
                f"{split} has {most} sequences, too few for one step. Lower batch_size or sequence_length."
            )

    @property
    def steps(self) -> int:
        """Return the number of steps in the whole run, wherever this dataset starts."""
        return int(self._starts[-1])

    def __len__(self) -> int:
        return max(self.steps - self.start_step, 0)

    def __iter__(self) -> Iterator[Batch]:
        # A DataLoader asks its workers in turn, which puts their steps back in order.
        worker = get_worker_info()
        first, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        return map(self.batch, range(self.start_step + first, self.steps, stride))

    def batch(self, step: int) -> Batch:
        """Return this rank's batch for a step."""
        if not 0 <= step < self.steps:
            raise IndexError(f"there are {self.steps} steps, and no step {step}.")
        number = int(np.searchsorted(self._starts, step, "right")) - 1
        first = ((step - int(self._starts[number])) * self.world_size + self.rank) * self.batch_size
        phase = self._phases[number]
        labels = np.full((self.batch_size, phase.length), IGNORED, np.int64)
        for row, sample in zip(labels, count(first)):
            ids = phase.sample(sample)
            row[: len(ids)] = ids
        inputs = np.where(labels == IGNORED, phase.eos_id, labels)
        return {"input_ids": torch.from_numpy(inputs), "labels": torch.from_numpy(labels)}


class _Phase:
    """Holds the files of one phase. It keeps one of them open, and none when it is sent to a worker."""

    def __init__(self, corpus: Path, record: Mapping[str, Any], phase: Mapping[str, Any], length: int | None) -> None:
        pattern = f"{phase['folder']}/*{FORMATS[record['format']].suffixes[0]}"
        files = [file for file in record["outputs"] if Path(file["path"]).match(pattern)]
        self.paths, self.tokens = [corpus.absolute() / file["path"] for file in files], [file["rows"] for file in files]
        self.length, self.eos_id = length or phase["sequence_length"], record["tokenizer"]["eos_id"]
        self._open: tuple[Any, Any] = None, None
        if missing := [path for path in self.paths if not path.is_file()]:
            raise RecipeError(f"{missing[0]} is missing. Run the recipe again, or copy all of corpus/.")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": (None, None)}


class _Stream(_Phase):
    """Reads a phase whose samples are windows of its files laid end to end."""

    def __init__(self, corpus: Path, record: Mapping[str, Any], phase: Mapping[str, Any], length: int | None) -> None:
        super().__init__(corpus, record, phase, length)
        self._dtype, self._header = np.dtype(record["dtype"]).newbyteorder("<"), FORMATS[record["format"]].header
        self._starts = np.cumsum([0, *self.tokens])
        self.samples = int(self._starts[-1]) // self.length
        for path, tokens in zip(self.paths, self.tokens, strict=True):
            if path.stat().st_size != self._header + tokens * self._dtype.itemsize:
                raise RecipeError(f"{path} is not of the size that the run wrote. Copy it again.")

    def sample(self, number: int) -> np.ndarray:
        parts, start, stop = [], number * self.length, (number + 1) * self.length
        while start < stop:
            file = int(np.searchsorted(self._starts, start, "right")) - 1
            if self._open[0] != file:
                self._open = file, np.asarray(np.memmap(self.paths[file], self._dtype, "r", self._header))
            parts.append(self._open[1][start - self._starts[file] : stop - self._starts[file]])
            start += len(parts[-1])
        return np.concatenate(parts)


class _Rows(_Phase):
    """Reads a phase whose samples are Parquet rows, a row group at a time."""

    def __init__(self, corpus: Path, record: Mapping[str, Any], phase: Mapping[str, Any], length: int | None) -> None:
        super().__init__(corpus, record, phase, length)
        if self.length != phase["sequence_length"]:
            raise RecipeError(f"these rows are packed to {phase['sequence_length']} tokens. Leave out sequence_length.")
        self._groups, rows = list[tuple[Path, int]](), [0]
        for path in self.paths:
            metadata = pq.read_metadata(path)
            self._groups += [(path, group) for group in range(metadata.num_row_groups)]
            rows += [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        self._starts, self.samples = np.cumsum(rows), sum(rows)

    def sample(self, number: int) -> np.ndarray:
        place = int(np.searchsorted(self._starts, number, "right")) - 1
        if self._open[0] != place:
            path, group = self._groups[place]
            with pq.ParquetFile(path, memory_map=True) as file:
                self._open = place, file.read_row_group(group, ["input_ids"], use_threads=False)["input_ids"]
        return self._open[1][number - int(self._starts[place])].values.to_numpy()


def _record(output: Path) -> tuple[Path, dict[str, Any]]:
    manifest = read_manifest(output)
    if (record := manifest.get("tokens")) is None:
        raise RecipeError(f"{output} has no tokens. Add tokenize to its recipe, and run it again.")
    if record["format_version"] != MANIFEST_VERSION:
        raise RecipeError(f"the tokens of {output} are of format {record['format_version']}. Upgrade corpusmill.")
    return corpus_folder(output), record | {"outputs": manifest["outputs"]}


def _chosen(record: Mapping[str, Any], split: str, phase: str | None) -> list[Mapping[str, Any]]:
    splits = [name for name in SPLITS if record[name]]
    if split not in splits:
        raise RecipeError(f'the run has no tokens for "{split}". {suggest(split, splits)}')
    if not (chosen := [each for each in record[split] if phase in (None, each["name"])]):
        names = [each["name"] for each in record[split] if each["name"]]
        raise RecipeError(f'{split} has no phase "{phase}". {suggest(str(phase), names) if names else "Leave it out."}')
    return chosen


def _of_domain(combined: Mapping[str, Any], split: str, domain: str) -> Mapping[str, Any]:
    """Return the record of one domain's validation shards."""
    if split != "validation":
        raise RecipeError('only the validation split has shards for each domain. Add split="validation".')
    if domain not in combined["domains"]:
        raise RecipeError(f'validation has no tokens of the domain "{domain}". {suggest(domain, combined["domains"])}')
    if "folder" not in combined["domains"][domain]:
        raise RecipeError("these tokens were written without shards for each domain. Run the recipe again.")
    return {**combined, **combined["domains"][domain]}
