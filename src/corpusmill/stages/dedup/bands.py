"""Chooses MinHash bands and rows for a threshold."""

import math

MARGIN, RECALL = 0.05, 0.99  # a pair this far above the threshold becomes a candidate with this chance
MOST_BANDS, MOST_HASHES = 32, 256


def bands_for(threshold: float, rows: int) -> int:
    return math.ceil(math.log(1 - RECALL) / math.log1p(-(min(threshold + MARGIN, 0.99) ** rows)))


def bands_and_rows(threshold: float) -> tuple[int, int]:
    """The most rows, and so the fewest false candidates, that keep the recall within budget.

    Candidates are verified, so a false one costs only time, while a missed one stays in the corpus.
    """
    shapes = [(bands_for(threshold, rows), rows) for rows in range(1, 33)]
    return [(bands, rows) for bands, rows in shapes if bands <= MOST_BANDS and bands * rows <= MOST_HASHES][-1]
