from itertools import pairwise

import numpy as np

from corpusmill.text.grouping import first_places
from corpusmill.text.scoring.trees import Forest, distances, span_sums


def test_a_value_equal_to_a_threshold_goes_left_however_many_rows_there_are():
    rng = np.random.default_rng(0)
    features, thresholds = rng.integers(0, 4, (5, 64), "u1"), rng.integers(-30, 30, (5, 64)).astype("f4")
    forest, columns = Forest(features, thresholds, rng.random((5, 64), "f4")), rng.integers(-31, 31, (5, 20_001))
    trees, nodes = np.arange(5)[:, None], np.ones((5, 20_001), int)
    for _ in range(6):
        nodes = 2 * nodes + (columns[features[trees, nodes], np.arange(20_001)] > thresholds[trees, nodes])
    assert forest.predict(columns.astype("f4")).tolist() == sum(forest.leaves[trees, nodes - 64]).tolist()


def test_span_sums_equal_the_definition():
    rng = np.random.default_rng(0)
    values, spans = rng.integers(-99, 99, 50), np.sort(rng.integers(0, 51, (3, 2, 50), np.uint32), axis=1)
    sums = np.empty((3, 50))
    span_sums(values, spans, np.empty(51, np.int64), sums)
    assert sums.tolist() == [[values[start:end].sum() for start, end in kind.T] for kind in spans]


def test_distances_equal_the_definition():
    marked, bounds, found = np.random.default_rng(0).random(60) < 0.15, np.array([0, 3, 3, 25, 60]), np.empty((2, 60))
    distances(marked, bounds, 99, found)
    for start, end in pairwise(bounds):
        places = [place for place in range(start, end) if marked[place]]
        for row in range(start, end):
            assert found[0, row] == min((row - place for place in places if place <= row), default=99)
            assert found[1, row] == min((place - row for place in places if place >= row), default=99)


def test_each_key_is_named_by_its_first_place():
    keys = np.random.default_rng(0).integers(0, 2000, 3000, np.uint64) << np.uint64(50)
    assert first_places(keys).tolist() == list(map(keys.tolist().index, keys.tolist()))
