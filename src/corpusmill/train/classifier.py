"""Trains a linear model for `classifier`."""

import math
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.engine.workers import Progress, parse_size
from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.paths import OneOrMorePaths, PathLike
from corpusmill.models.coverage import main_languages
from corpusmill.models.linear import training
from corpusmill.models.model_files import check_destination
from corpusmill.models.sample import Sample, read_sample, training_files
from corpusmill.models.statistics import pearson, spearman
from corpusmill.stages.metadata import field_values
from corpusmill.stages.values import as_number, as_text
from corpusmill.text.buffers import TEXT, heads
from corpusmill.train.labels import place_of, written_labels
from corpusmill.train.shortcuts import shortcut_warnings, source_folds

_FEWEST = 2 * training.FOLDS
_BYTES_READ = 1 << 16  # of a text
_WORDS = dict.fromkeys(("true", "yes", "good", "keep"), 1.0) | dict.fromkeys(("false", "no", "bad", "drop"), 0.0)
_FOLLOWS_SOURCE = (
    "The positive and negative examples come from different sources, so these figures show how well the model tells "
    "the sources apart, and not whether it finds good documents within a crawl. Test it on labelled pages of yours."
)


@dataclass(frozen=True)
class ClassifierReport:
    read: int
    skipped: int  # unreadable, or with no label
    trained_on: int
    languages: tuple[str, ...]
    labels: dict[str, float]  # how many are positive and negative; or the lowest, mean and highest score
    held_out: dict[str, float]  # by cross-validation
    sources_left_out: dict[str, float] | None = None  # the same with whole sources left out, if there are several
    warnings: tuple[str, ...] = ()  # why the figures may be too good


def classifier(
    inputs: OneOrMorePaths = (),
    output: PathLike = "classifier.npz",
    *,
    good: OneOrMorePaths = (),
    random: OneOrMorePaths = (),
    label_field: str = "label",
    positive: str | None = None,
    text_field: str = "text",
    sample: str | int = "100MB",
    progress: Progress | None = None,
) -> ClassifierReport:
    """Learn from records with a label or a score, or to tell `good` text from `random` text."""
    progress, size = progress or Progress(), parse_size(sample)
    if not bool(good) == bool(random) != bool(inputs):
        raise RecipeError("give either labelled files, or both --good and --random. Put patterns in quotes.")
    check_destination(Path(output), ".npz")
    sides = [training_files(paths, text_field) for paths in (inputs, good, random) if paths]
    samples = [read_sample(files, text_field, size // len(sides)) for files in sides]
    if inputs:
        labels = _labels(samples[0], label_field, positive)
    else:
        labels = np.repeat([1.0, 0.0], [len(side.documents) for side in samples])
    unlabelled = np.isnan(labels)
    texts = pa.array((text for side in samples for text in heads(side.texts, _BYTES_READ)), TEXT).filter(~unlabelled)
    labels = labels[~unlabelled]
    described = _described(labels)
    # A language that only the random side has would be learnt as a fault.
    languages = main_languages(texts if inputs else samples[0].texts)
    side = np.repeat(range(len(samples)), [len(each.documents) for each in samples])[~unlabelled]
    sources = list(compress((name for each in samples for name in _sources(each)), ~unlabelled))
    folds = source_folds(sources, side, training.random_folds(texts), training.FOLDS)
    if folds is not None and not all(np.ptp(labels[folds != fold]) for fold in np.unique(folds)):
        folds = None  # one fold has all examples of a label
    progress.start("Training", len(training.SCALINGS) * training.FOLDS + (0 if folds is None else int(folds.max()) + 1))
    model, held_out, left_out = training.fit(texts, labels, languages, lambda: progress.advance(1), folds)
    model.save(Path(output))
    warnings = shortcut_warnings(texts, labels, model.gives_probability)
    if model.gives_probability and _follows_source(labels, sources):
        warnings.append(_FOLLOWS_SOURCE)

    def figures(scores: np.ndarray) -> dict[str, float]:
        found = _class_figures(scores, labels == 1) if model.gives_probability else _score_figures(scores, labels)
        return {name: round(float(figure), 4) for name, figure in found.items()}

    return ClassifierReport(
        read=sum(side.read + side.unreadable for side in samples),
        skipped=sum(side.unreadable for side in samples) + int(unlabelled.sum()),
        trained_on=len(labels),
        languages=languages,
        labels=described,
        held_out=figures(held_out),
        sources_left_out=None if left_out is None else figures(left_out),
        warnings=tuple(warnings),
    )


def _sources(found: Sample) -> list[str]:
    """Return each record's field `source`, or else the name of its file."""
    named = field_values(found.documents["metadata"].combine_chunks(), "source")
    origins = found.documents["origin"].to_pylist()
    return [as_text(name) if name else at.rpartition("#")[0] for name, at in zip(named, origins, strict=True)]


def _follows_source(labels: np.ndarray, sources: list[str]) -> bool:
    """Return whether no source has both positive and negative examples."""
    return not set(compress(sources, labels == 1)) & set(compress(sources, labels == 0))


def _labels(found: Sample, field: str, positive: str | None) -> np.ndarray:
    """Return each record's label as a number, or NaN if it has none."""
    values = written_labels(found, field, "Set --label-field, or train with --good and --random.")
    seen = [value for value in dict.fromkeys(values) if value]
    if positive is not None and positive not in seen:
        raise RecipeError(f'no record has the label "{positive}". {suggest(positive, seen[:50])}')
    numbers = {
        value: _WORDS.get(value.lower(), as_number(value)) if positive is None else value == positive for value in seen
    }
    for value in (value for value in seen if not math.isfinite(numbers[value])):
        place = place_of(found, values.index(value))
        raise RecipeError(
            f'{place} has the label "{value[:50]}", which is neither a number nor yes or no. Mend it, '
            "or name the label to score high with --positive."
        )
    return np.array([numbers.get(value, np.nan) for value in values], float)


def _described(labels: np.ndarray) -> dict[str, float]:
    """Return a summary of the labels, or raise if they are too few to learn from."""
    if np.isin(labels, (0, 1)).all():
        positive, negative = int(labels.sum()), int((labels == 0).sum())
        if min(positive, negative) < _FEWEST:
            raise RecipeError(
                f"there are {positive} positive and {negative} negative examples. Give {_FEWEST} of each."
            )
        return {"positive": positive, "negative": negative}
    if len(labels) < 2 * _FEWEST or not np.ptp(labels):
        raise RecipeError(
            f"{len(labels)} examples are too few, or all have one score. Give {2 * _FEWEST}, high and low."
        )
    return {"lowest": float(labels.min()), "mean": round(float(labels.mean()), 4), "highest": float(labels.max())}


def _class_figures(scores: np.ndarray, positive: np.ndarray) -> dict[str, float]:
    chosen = scores >= 0.5
    return {
        "auc": training.auc(scores, positive),
        "accuracy": np.mean(chosen == positive),
        "precision": (chosen & positive).sum() / max(chosen.sum(), 1),
        "recall": (chosen & positive).sum() / positive.sum(),
    }


def _score_figures(scores: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {
        "pearson": pearson(scores, labels) or 0,
        "spearman": spearman(scores, labels) or 0,
        "mean_error": np.abs(scores - labels).mean(),
    }
