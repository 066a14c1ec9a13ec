"""corpusmill turns raw crawls into LLM pretraining data."""

import importlib
from typing import TYPE_CHECKING, Any

from corpusmill.errors import CorpusmillError, RecipeError

if TYPE_CHECKING:
    from corpusmill import stages, train
    from corpusmill.api import Curated, curate, run
    from corpusmill.audit.diff import diff
    from corpusmill.audit.explain import explain
    from corpusmill.audit.gate import check
    from corpusmill.audit.preview import preview
    from corpusmill.audit.report import report
    from corpusmill.audit.summary import Summary
    from corpusmill.mixing.dataset import TokenDataset as TokenDataset  # not in __all__, as it needs torch
    from corpusmill.recipe.model import Recipe, Source
    from corpusmill.search import build_index, find, longest_match
    from corpusmill.stages.user import filter, score, transform

__all__ = [
    "CorpusmillError", "Curated", "Recipe", "RecipeError", "Source", "Summary",
    "build_index", "check", "curate", "diff", "explain", "filter", "find", "longest_match", "preview", "report",
    "run", "score", "stages", "train", "transform",
]  # fmt: skip

# Imported on first use, so that `corpusmill --help` loads neither Numba nor Arrow.
_HOMES = {
    "api": ("Curated", "curate", "run"),
    "audit.diff": ("diff",),
    "audit.explain": ("explain",),
    "audit.gate": ("check",),
    "audit.preview": ("preview",),
    "audit.report": ("report",),
    "audit.summary": ("Summary",),
    "mixing.dataset": ("TokenDataset",),
    "recipe.model": ("Recipe", "Source"),
    "search": ("build_index", "find", "longest_match"),
    "stages.user": ("filter", "score", "transform"),
}


def __getattr__(name: str) -> Any:
    if name in ("stages", "train"):
        return importlib.import_module(f"corpusmill.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("corpusmill")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"corpusmill.{home}"), name)
    raise AttributeError(f"module 'corpusmill' has no attribute {name!r}")
