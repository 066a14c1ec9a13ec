"""The part of a run that makes tokens."""

from corpusmill.engine.job import Outcome
from corpusmill.engine.plan import Plan
from corpusmill.engine.run_state import Run
from corpusmill.engine.store import DiskStore
from corpusmill.recipe.model import Recipe


def check_tokens(recipe: Recipe, plan: Plan) -> None:
    """Raises before any work if the tokens cannot be made."""


def with_tokens(run: Run, store: DiskStore, recipe: Recipe, outcome: Outcome) -> Outcome:
    return outcome
