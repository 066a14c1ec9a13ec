import re
import unicodedata

import numpy as np
from hypothesis import given, settings
from support import arrow, some_texts

from corpusmill.text import chars
from corpusmill.text.composing import composed
from corpusmill.text.scoring.features import features
from corpusmill.text.scoring.pieces import pieces, spelt_pieces, words


def plain_pieces(text):
    def kind(char):
        flags = chars.class_table()[ord(char)]
        if char == "\n" or flags & (chars.SPACE | chars.CONTROL):
            return "\n" if char == "\n" else " "
        return "s" if flags & (chars.HANGUL | chars.IDEOGRAPH | chars.UNSPACED) else "w" if flags & chars.WORD else "."

    folded, kinds = re.sub("[0-9]", "0", "".join(char.lower()[0] for char in text)), " " + "".join(map(kind, text))
    return [
        "▁" * (found[0] == "s" and kinds[found.start() - 1].isspace()) + folded[found.start() - 1 : found.end() - 1]
        for found in re.finditer("w+|[^ ]", kinds)
    ]


def test_a_worked_example():
    _, places, vocabulary = spelt_pieces(arrow([unicodedata.normalize("NFD", "The 2024 한국어 책,\n漢字")]))
    assert vocabulary.take(places).to_pylist() == ["the", "0000", "▁한", "국", "어", "▁책", ",", "\n", "▁漢", "字"]


@settings(max_examples=80)
@given(some_texts)
def test_pieces_follow_their_definition_and_hash_as_their_spelling(texts):
    expected = [plain_pieces(text) for text in composed(arrow(texts)).to_pylist()]
    bounds, places, vocabulary = spelt_pieces(arrow(texts))
    assert [vocabulary.take(part).to_pylist() for part in np.split(places, bounds[1:-1])] == expected
    assert np.array_equal(pieces(arrow(texts)).hashes, words(arrow(list(map(" ".join, expected)))).hashes)


@settings(max_examples=80)
@given(some_texts)
def test_features_are_the_unigrams_and_bigrams(texts):
    every, distinct = (features(arrow(texts), 1 << 24, distinct=flag) for flag in (False, True))
    for k, text in enumerate(composed(arrow(texts)).to_pylist()):
        cut = plain_pieces(text)
        grams = [gram for before, piece in zip([None, *cut], cut, strict=False) for gram in (piece, (before, piece))]
        buckets = every.buckets[every.bounds[k] : every.bounds[k + 1]].tolist()
        assert list(map(buckets.index, buckets)) == list(map(grams.index, grams))
        assert distinct.buckets[distinct.bounds[k] : distinct.bounds[k + 1]].tolist() == list(dict.fromkeys(buckets))
