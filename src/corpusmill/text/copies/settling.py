"""Decides which documents stay, given links to earlier near copies."""

import numpy as np

from corpusmill.text.jit import kernel

UNDECIDED, STAYS, GOES = 0, 1, 2


def settle(first_links: np.ndarray, twin_places: np.ndarray, twin_fates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's fate, and for one that goes, the link to its earliest twin that stays.

    Documents come in order, and so do each one's links, which start at `first_links`. A twin that is one of these
    documents has its place in `twin_places`, and any other has -1. `twin_fates` is brought up to date.
    """
    fates, links = np.zeros((2, len(first_links) - 1), np.int64)
    _settle(first_links, twin_places, twin_fates, fates, links)
    return fates, links


@kernel
def _settle(
    first_links: np.ndarray, twin_places: np.ndarray, twin_fates: np.ndarray, fates: np.ndarray, links: np.ndarray
) -> None:
    for d in range(len(fates)):
        fates[d] = STAYS
        for link in range(first_links[d], first_links[d + 1]):
            if twin_places[link] >= 0:
                twin_fates[link] = fates[twin_places[link]]
            if fates[d] == STAYS and twin_fates[link] != GOES:
                fates[d], links[d] = GOES if twin_fates[link] == STAYS else UNDECIDED, link
