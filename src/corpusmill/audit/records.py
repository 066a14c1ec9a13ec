"""The text files that a run publishes beside its tables."""

from corpusmill.audit.card import data_card
from corpusmill.audit.manifest import stage_files, with_manifests
from corpusmill.audit.summary import Summary
from corpusmill.engine.job import Outcome
from corpusmill.engine.run_state import Run
from corpusmill.recipe.model import Recipe


def records(run: Run, recipe: Recipe, outcome: Outcome, summary: Summary, workers: int) -> dict[str, str]:
    texts = stage_files(outcome, summary) | {"corpus/README.md": data_card(recipe, outcome, summary)}
    return with_manifests(texts, recipe, outcome, summary, workers)
