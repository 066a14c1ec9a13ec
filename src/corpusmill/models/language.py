"""Language identification with py3langid's model, on our own kernel."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.keys import file_sha256
from corpusmill.text.buffers import edit_rows, overlay, unpack
from corpusmill.text.composing import composed
from corpusmill.text.jit import stored_table
from corpusmill.text.scoring.naive_bayes import ByteModel, as_weights, class_scores

UNKNOWN = "und"
GLANCE, FULL_LOOK = 512, 8192  # bytes read of each text, and of one that the glance left in doubt
SURE = 0.9
_ROWS_AT_ONCE = 2048  # keeps the score matrix in the processor's cache
_ISO_639_1 = {"kik": "ki", "gug": "gn", "zxx": UNKNOWN}
# The model takes all languages as equally common, so these rare ones capture ordinary English and Chinese.
_PRIOR_ODDS = {"pcm": 0.02, "wuu": 0.3, "yue": 0.3}


def labels() -> list[str]:
    return sorted(set(_model()[1].tolist()))


@cache
def model_hash() -> dict[str, str]:
    from py3langid.langid import MODEL_DIR, MODEL_FILE

    return {"py3langid": file_sha256(MODEL_DIR / MODEL_FILE)}


def identify(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest language of each text, and its probability."""
    texts = composed(texts)  # the model takes decomposed Korean for Amharic
    data, offsets = unpack(texts)
    best, probability = _classify(data, offsets[:-1], offsets[1:], GLANCE)
    doubted = np.flatnonzero((probability < SURE) | (_model()[1][best] == UNKNOWN))
    if len(doubted):
        again = texts.take(doubted)
        shouted = pc.utf8_is_upper(again).to_numpy(zero_copy_only=False)
        data, offsets = unpack(overlay(edit_rows(again, shouted, str.lower), again))
        rows = np.flatnonzero((np.diff(offsets) > GLANCE) | shouted)
        best[doubted[rows]], probability[doubted[rows]] = _classify(data, offsets[rows], offsets[rows + 1], FULL_LOOK)
    return _model()[1][best], probability


def _classify(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    model, names = _model()
    log_odds = np.log([_PRIOR_ODDS.get(name, 1.0) for name in names], dtype=np.float32)
    best, probability = np.zeros(len(starts), np.int64), np.zeros(len(starts))
    for first in range(0, len(starts), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        scores, features = class_scores(data, starts[rows], ends[rows], model, budget)
        scores /= np.sqrt(np.clip(ends[rows] - starts[rows], 1, budget), dtype=np.float32)[:, None]  # as py3langid
        scores += log_odds
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        for column, twin in _second_scripts():
            odds[:, twin] += odds[:, column]
            odds[:, column] = 0
        best[rows] = odds.argmax(axis=1)
        # Rounded, since the last digits of exp differ between processors.
        probability[rows] = (odds.max(axis=1) / odds.sum(axis=1) * (features > 0)).astype(float).round(3)
    return best, probability


@cache
def _second_scripts() -> list[tuple[int, int]]:
    """Serbian and Uzbek have a column for each of two scripts."""
    names = _model()[1].tolist()
    return [(column, names.index(name)) for column, name in enumerate(names) if names.index(name) != column]


@cache
def _model() -> tuple[ByteModel, np.ndarray]:
    @cache
    def published() -> tuple[Any, ...]:
        from py3langid.langid import MODEL_DIR, MODEL_FILE
        from py3langid.modelio import load_model

        return load_model(MODEL_DIR / MODEL_FILE)

    def table(name: str, build: Callable[..., np.ndarray]) -> np.ndarray:
        return stored_table(f"py3langid-{release}-{name}", lambda: build(*published()))

    release = version("py3langid")
    model = ByteModel(
        moves=table("moves", _moves),
        weights=table("weights", lambda weights, *_: as_weights(weights)),
        priors=table("priors", lambda _, priors, *__: priors),
        first_row=int(table("first-row", lambda *parts: np.array(parts[4][:1], np.int64))[0]) * 256,
    )
    names = table("labels", lambda *parts: np.array(parts[2]))
    return model, np.array([_ISO_639_1.get(name, name) for name in names.tolist()])


def _moves(*parts: Any) -> np.ndarray:
    next_state, row_of_state, feature_of_state = map(partial(np.asarray, dtype=np.int32), parts[3:])
    return (row_of_state.astype(np.int64) * 256 << 32 | feature_of_state + 1)[next_state]
