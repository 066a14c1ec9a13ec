"""An ARPA file as a scorer."""

from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.models.model_files import files_hash
from corpusmill.models.ngram.arpa import read_header, read_table
from corpusmill.models.ngram.kneser_ney import CLOSING, OPENING, UNKNOWN
from corpusmill.text.backoff import ENTRY, log_probabilities
from corpusmill.text.buffers import slices
from corpusmill.text.jit import stored_table
from corpusmill.text.pieces import IN_CACHE, hash_of, pieces, words

_LARGEST_POWER = 300  # of ten, in a float


class NgramModel:
    """The file is parsed once. Its table is then mapped from the cache folder, and all workers share it."""

    def __init__(self, path: Path, hash: str) -> None:
        header = read_header(path)
        self.hash, self.languages, self.memory = hash, header.languages, header.slots * ENTRY.itemsize
        self._order, self._cut = len(header.counts), pieces if header.is_ours else words
        self._table = stored_table(f"ngram-{hash}", partial(read_table, path, header))

    @cached_property
    def _marks(self) -> np.ndarray:
        return np.array([hash_of(mark) for mark in ("\n", OPENING, CLOSING, UNKNOWN)])

    def score(self, texts: pa.Array) -> np.ndarray:
        """The perplexity per word and line end. NaN for a text with no word."""
        perplexities = np.full(len(texts), np.nan)
        for first, some in slices(texts, IN_CACHE):
            totals, counts = log_probabilities(*self._cut(some), self._table, self._order, self._marks)
            rows = np.flatnonzero(counts)
            perplexities[first + rows] = 10 ** np.minimum(-totals[rows] / counts[rows], _LARGEST_POWER)
        return perplexities


def open_ngram(model: str) -> NgramModel:
    return _opened(Path(model), files_hash([Path(model)]))


_opened = lru_cache(maxsize=256)(NgramModel)
