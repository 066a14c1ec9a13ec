"""Trains the model of `extract`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corpusmill.engine.workers import Progress
from corpusmill.errors import RecipeError, require_extra
from corpusmill.formats.paths import OneOrMorePaths, PathLike, path_list
from corpusmill.models.extractor import training
from corpusmill.models.extractor.examples import TrainingPage, read_examples, taught
from corpusmill.models.model_files import check_destination


@dataclass(frozen=True)
class ExtractorReport:
    """Holds the numbers of pages that an extractor was trained on, and its cross-validated score."""

    with_gold: int
    taught: int  # had no gold text, and the teachers agreed on them
    left_out: int
    held_out_f1: float | None  # on the pages with gold text, each by a model that did not see its site


def extractor(
    inputs: OneOrMorePaths,
    output: PathLike,
    *,
    html_field: str = "html",
    text_field: str = "text",
    folds: int = 0,
    progress: Progress | None = None,
) -> ExtractorReport:
    """Train on records with a page and its main text, and on pages without one, such as those of a WARC."""
    progress = progress or Progress()
    for module in ("lightgbm", "trafilatura"):
        require_extra(module, "extractor")
    if folds == 1 or folds < 0:
        raise RecipeError(f"--folds is {folds}, but should be 0 or at least 2.")
    check_destination(Path(output), ".npz")
    pages = list(read_examples(path_list(inputs), html_field, text_field))
    gold, examples = [page for page in pages if page.gold], list[TrainingPage]()
    bare = [page for page in pages if page.gold is None]
    progress.start("Labelling", len(bare))
    for page in bare:
        examples += filter(None, [taught(page)])
        progress.advance(1)
    if len(gold) + len(examples) < 2 * training.FOLDS:
        raise RecipeError(
            f"only {len(gold) + len(examples)} of {len(pages)} pages are usable. Give at least {2 * training.FOLDS}, "
            f'each with its main text in the field "{text_field}".'
        )

    progress.start("Training", folds + 1)
    training_set = training.TrainingSet(gold + examples)
    training.train(training_set).save(Path(output))
    progress.advance(1)
    scores = list[float]()
    for fold_scores in training.cross_validate(training_set, gold, folds):
        scores += fold_scores.values()
        progress.advance(1)
    f1 = round(float(np.mean(scores)), 4) if scores else None
    return ExtractorReport(len(gold), len(examples), len(pages) - len(gold) - len(examples), f1)
