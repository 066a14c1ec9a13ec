"""Trains many proxies on the same tokens. Each result is stored under a hash of its inputs, so a sweep can resume."""

import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock, Timeout

from corpusmill.engine.workers import Progress
from corpusmill.errors import CorpusmillError, RecipeError, require_extra
from corpusmill.keys import code_key, digest
from corpusmill.mixing.proxies.batches import HeldOut, batches
from corpusmill.mixing.proxies.sizes import Proxy, choose_proxy
from corpusmill.models.tokenizer import Tokenizer

_DIVERGED = 1.1  # times the loss of a guess
_HASHED_AT_ONCE = 1 << 12  # windows


@dataclass(frozen=True)
class Bench:
    """Says which proxy to train, and where its tokens, checkpoints and results go."""

    proxy: Proxy
    folder: Path
    progress: Progress


@contextmanager
def open_bench(
    result: Path, size: str | None, tokens: float | None, device: str | None, progress: Progress
) -> Iterator[Bench]:
    """Lock the folder for a result's work, such as `search.work` for `search.json`.

    Only its owner may read the folder, since tokens reveal their text.
    """
    require_extra("torch", "train")
    from corpusmill.mixing.proxies.trainer import find_device

    proxy = choose_proxy(size, tokens, find_device(device))
    if result.is_dir():
        raise RecipeError(f"{result} is a folder. Give -o the name of a JSON file.")
    folder = result.with_suffix(".work")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "lock", blocking=False):
            yield Bench(proxy, folder, progress)
    except Timeout:
        raise CorpusmillError(f"another command is using {folder}. Wait for it, or give -o another name.") from None
    except OSError as error:
        raise CorpusmillError(f"{error}. Fix that and run again; finished proxies are kept.") from error


class Sweep:
    """Trains and scores proxies on mixtures of the same domains."""

    def __init__(self, bench: Bench, tokenizer: Tokenizer, windows: Mapping[str, np.ndarray]) -> None:
        from corpusmill.mixing.proxies.trainer import Trainer, has_fast_bfloat16

        self.bench, self._tokenizer, self._windows = bench, tokenizer, list(windows.values())
        self._trainer = Trainer(bench.proxy, tokenizer.vocab_size)
        self._bfloat16 = has_fast_bfloat16(bench.proxy.device)
        code = code_key("corpusmill.mixing.proxies.group_dro")  # which reaches the trainer and the model
        self._key = digest(code, self.settings(), repr(bench.proxy.shape), [_hash(each) for each in self._windows])

    def settings(self) -> dict[str, Any]:
        """Return the proxies' settings for the record, since the weights change with each of them."""
        proxy, tokenizer = self.bench.proxy, self._tokenizer
        trained = tokenizer.path.parent == self.bench.folder.absolute()
        return {
            "size": proxy.size,
            "parameters": sum(parameter.numel() for parameter in self._trainer.model.parameters()),
            "tokens": proxy.tokens,
            "device": proxy.device.partition(":")[0],
            "precision": "bfloat16" if self._bfloat16 else "float32",
            "tokenizer": "trained for the proxies" if trained else tokenizer.name,
            "vocabulary": tokenizer.vocab_size,
            "tokenizer_sha256": tokenizer.sha256,
        }

    def announce(self, phase: str, runs: int) -> None:
        self.bench.progress.start(phase, runs * self.bench.proxy.steps)

    def losses(self, weights: np.ndarray, seed: int, sets: Mapping[str, HeldOut]) -> np.ndarray:
        """Return the bits per byte on each set after training on a mixture, or NaN if the run diverged."""

        def run(checkpoint: Path) -> dict[str, np.ndarray]:
            self._trainer.train(self._windows, weights, seed, checkpoint, self.bench.progress.advance)
            return {"losses": self._scores(weights, seed, sets)}

        return self._stored(run, 1, "mixture", weights, seed, sets)["losses"]

    def group_dro(
        self, reference: np.ndarray | None, seed: int, sets: Mapping[str, HeldOut]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each step's weights and the proxy's losses, against a model trained on the `reference` mixture."""
        from corpusmill.mixing.proxies.group_dro import GroupDro

        def run(checkpoint: Path) -> dict[str, np.ndarray]:
            trainer, windows, advance = self._trainer, self._windows, self.bench.progress.advance
            if reference is not None:
                trainer.train_reference(windows, reference, seed, checkpoint.with_suffix(".reference.pt"), advance)
            against = None if reference is None else trainer.reference_losses
            objective = GroupDro(len(windows), self.bench.proxy.steps, against)
            trainer.train(windows, np.ones(len(windows)), seed, checkpoint, advance, objective)
            history = objective.history.cpu().numpy().astype(float)
            return {"history": history, "losses": self._scores(history.mean(axis=0), seed, sets)}

        result = self._stored(run, 1 if reference is None else 2, "group_dro", reference, seed, sets)
        return result["history"], result["losses"]

    def _scores(self, weights: np.ndarray, seed: int, sets: Mapping[str, HeldOut]) -> np.ndarray:
        """Return the trained model's loss on each set, or NaN if it does worse than a guess on its training text."""
        seen, _ = next(batches(self._windows, weights, self.bench.proxy.shape.batch, seed))
        if not self._trainer.bits_per_byte(HeldOut(seen, 1)) < _DIVERGED * math.log2(self._tokenizer.vocab_size):
            return np.full(len(sets), np.nan)
        return np.array([self._trainer.bits_per_byte(each) for each in sets.values()])

    def _stored(
        self,
        run: Callable[[Path], dict[str, np.ndarray]],
        models: int,
        kind: str,
        weights: np.ndarray | None,
        seed: int,
        sets: Mapping[str, HeldOut],
    ) -> dict[str, np.ndarray]:
        scored = [(_hash(each.windows), each.tokens_per_byte) for each in sets.values()]
        key = digest(self._key, kind, None if weights is None else weights.tolist(), seed, scored)
        path = self.bench.folder / f"{key}.npz"
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
            result = dict(stored)  # a file that is cut short or fails its checksum is trained again
            self.bench.progress.advance(models * self.bench.proxy.steps)
            return result
        result = run(path.with_suffix(".pt"))
        np.savez(path, allow_pickle=False, **result)
        for checkpoint in self.bench.folder.glob(f"{key}*.pt"):
            checkpoint.unlink()
        return result


def _hash(windows: np.ndarray) -> str:
    state = xxhash.xxh3_128()
    for start in range(0, len(windows), _HASHED_AT_ONCE):
        state.update(windows[start : start + _HASHED_AT_ONCE].tobytes())
    return state.hexdigest()
