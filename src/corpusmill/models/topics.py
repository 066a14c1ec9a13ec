"""Learns the topics of one language from a sample of its documents, and names them by their words."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corpusmill.text.hashing import mixed
from corpusmill.text.scoring.k_means import SparseVectors, cluster_centres, improve_clusters, nearest_centres
from corpusmill.text.scoring.stems import BUCKETS, StemCounts, unit_vectors

NO_TOPIC = -1
FEWEST_DOCUMENTS = 3  # that use a stem, for it to count or to be part of a name
_LARGEST_VOCABULARY = 30_000
_COMMON = 0.2  # a stem in more of the documents is a function word, unless one topic could hold them all
_RESTARTS = 4
_CANDIDATES, _NAME_WORDS = 24, 3
_SHARED = 0.7  # of a Korean stem's words, for a syllable to be part of the noun and not a particle
_KOREAN_VERB_ENDINGS = ("다", "요", "죠", "까", "는", "던", "며", "서", "고", "면", "게", "데")
_KOREAN_PARTICLE = re.compile("(?:[을를은의이가에]|으로)$")


class TopicModel(NamedTuple):
    """Holds the topics of one language as centres of TF-IDF vectors."""

    stems: np.ndarray  # the vocabulary, as buckets
    weights: np.ndarray  # by stem
    centres: np.ndarray  # [stem, topic]
    telling_stems: np.ndarray  # for each topic, the stems that set it furthest apart from the others, best first

    def assign(self, found: StemCounts) -> np.ndarray:
        """Return each text's topic, or NO_TOPIC if it has no stem of the vocabulary."""
        nearest, cosines = nearest_centres(unit_vectors(found, self.stems, self.weights), self.centres)
        return np.where(cosines > 0, nearest, NO_TOPIC)


def fit_topics(sample: StemCounts, count: int, seed: int) -> TopicModel:
    """Return the best of several clusterings of the sample into `count` topics."""
    documents, uses = len(sample.bounds) - 1, np.zeros(BUCKETS, np.int64)
    np.add.at(uses, sample.buckets, 1)
    stems = np.flatnonzero((uses >= FEWEST_DOCUMENTS) & (uses <= max(_COMMON, 1.5 / count) * documents))
    stems = stems[np.argsort(-uses[stems], kind="stable")[:_LARGEST_VOCABULARY]]
    # The power keeps clusters of style from outweighing those of subject. Last digits of log differ between processors.
    weights = (np.log((documents + 1) / uses[stems]) ** 1.5).round(3) + 0.001
    columns, values, bounds = unit_vectors(sample, stems, weights)
    vectors = SparseVectors(columns, values, np.unique(bounds))  # without the texts that have no known stem
    draws, tries = mixed(np.arange(len(vectors.bounds) - 1, dtype=np.uint64) + np.uint64(seed)), []
    for _ in range(_RESTARTS):
        clusters = np.argsort(draws := mixed(draws), kind="stable") % count
        tries.append((improve_clusters(vectors, clusters, count, len(stems)), clusters))
    _, best = max(tries, key=lambda tried: tried[0])
    centres = cluster_centres(vectors, best, count, len(stems))
    others = (centres.sum(axis=1, keepdims=True, dtype=np.float64) - centres) / max(count - 1, 1)
    telling = stems[np.argsort(2 * others - centres, axis=0, kind="stable")[:_CANDIDATES].T]
    return TopicModel(stems, weights, centres, telling)


def name_words(stems: Sequence[int], spellings: Mapping[int, Counter[str]]) -> list[str]:
    """Return the words for a topic's name. `spellings` counts the documents in which a stem stands for each word."""
    words: list[str] = []
    for stem in stems:
        if (used := spellings.get(stem)) and used.total() >= FEWEST_DOCUMENTS and (word := _usual_word(used)):
            words += [word] * (not any(word.startswith(other) or other.startswith(word) for other in words))
    return words[:_NAME_WORDS]


def _usual_word(used: Counter[str]) -> str | None:
    """Return the commonest word. In Korean it is the noun that most words start with, and None if they are verbs."""
    word = min(used, key=lambda word: (-used[word], word))
    if not "가" <= word[0] <= "힣":
        return word
    if sum(count for each, count in used.items() if each.endswith(_KOREAN_VERB_ENDINGS)) > _SHARED * used.total():
        return None
    while sum(count for each, count in used.items() if each.startswith(word)) < _SHARED * used.total() and word[2:]:
        word = word[:-1]
    # A noun takes many particles, so a lone form that ends like one has one.
    bare = _KOREAN_PARTICLE.sub("", word) if used[word] > _SHARED * used.total() else word
    return bare if bare[1:] else None
