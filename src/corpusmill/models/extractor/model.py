"""Loads and saves the model, and chooses blocks with it."""

import zipfile
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.models.extractor.features import BlockFeatures
from corpusmill.models.extractor.wholes import made_whole
from corpusmill.models.model_files import saving
from corpusmill.text import markdown
from corpusmill.text.html.blocks import Blocks
from corpusmill.text.html.render import render
from corpusmill.text.html.tables import table_rows
from corpusmill.text.scoring.trees import Forest

FORMAT_VERSION = 1  # covers the features, the tag numbers and the word hashes too
_ROUNDS = 4  # of finding the threshold from the F1 and the F1 from the threshold
_HOPELESS = 0.02  # about half of all blocks get less from the first trees, and the second all but never keep one
_FORESTS = ("first", "second")


@dataclass(frozen=True)
class Extractor:
    """A trained model: a weight for each class word and tag, and two stages of gradient-boosted trees."""

    name_weights: np.ndarray
    first: Forest  # judges a block by itself and the layout around it
    second: Forest  # also sees what the first made of the other blocks

    @classmethod
    def load(cls, path: Path) -> "Extractor":
        """Return the model in a file, or raise ValueError if the file holds none of this format."""
        try:
            with np.load(path) as arrays:
                if arrays["format_version"] != FORMAT_VERSION:
                    raise ValueError(f"it has format {arrays['format_version']}")
                forests = (Forest(*(arrays[f"{name}_{part.name}"] for part in fields(Forest))) for name in _FORESTS)
                return cls(arrays["name_weights"].astype(float), *forests)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"is no extractor that this release reads ({error})") from None

    def save(self, path: Path) -> None:
        """Write the model to a file."""
        arrays = {f"{name}_{part}": array for name in _FORESTS for part, array in asdict(getattr(self, name)).items()}
        with saving(path) as unfinished, unfinished.open("wb") as file:
            np.savez_compressed(
                file, format_version=FORMAT_VERSION, name_weights=self.name_weights.astype(np.float16), **arrays
            )

    def probabilities(self, pages: Blocks) -> np.ndarray:
        """Return the probability that each block is main text."""
        if not len(pages.blocks):
            return np.zeros(0)
        inputs = BlockFeatures(pages)
        features = inputs.first_features(self.name_weights)
        probabilities = probability(self.first.predict(features))
        open_to_doubt = np.flatnonzero(probabilities >= _HOPELESS)
        probabilities[open_to_doubt] = probability(
            self.second.predict(inputs.second_features(features, probabilities, open_to_doubt))
        )
        return probabilities


def probability(log_odds: np.ndarray) -> np.ndarray:
    """Return the probabilities for log odds. They are rounded, as the last digits of exp differ between processors."""
    return (1 / (1 + np.exp(-log_odds.astype(float)))).round(4)


def main_text(
    pages: Blocks, probabilities: np.ndarray, recall: float = 0.5, layout: markdown.Layout = "markdown"
) -> pa.Array:
    """Return each page's main text, given each block's probability of belonging to it.

    A block is kept if its probability is at least half of the page's expected F1, which maximizes that F1. So the
    threshold is lower on a doubtful page, and no page with text comes back empty. A table row stays or goes whole.
    """
    rows, width, page = table_rows(pages), pages.blocks["width"].astype(float), pages.page_of_block
    cells, count = np.flatnonzero(rows), len(pages.first_blocks)
    row = np.unique(rows[cells], return_inverse=True)[1]
    probabilities = probabilities.copy()
    probabilities[cells] = (np.bincount(row, probabilities[cells] * width[cells]) / np.bincount(row, width[cells]))[row]

    good, f1, firsts = probabilities * width, np.zeros(count), np.unique(pages.first_blocks)[:-1]
    best = f1.copy()
    for _ in range(_ROUNDS):
        kept = probabilities >= f1[page] / 2
        f1[page[firsts]] = (
            2 * np.add.reduceat(good * kept, firsts) / np.maximum(np.add.reduceat(width * kept + good, firsts), 1)
        )
    best[page[firsts]] = np.maximum.reduceat(probabilities, firsts)
    keep = probabilities >= np.minimum(f1 * (1 - recall), best)[page]
    return render(pages, keep if recall == 1 else made_whole(pages, keep, rows), rows, layout)
