"""Trains the models that stages run. Each trainer is the function of its module's name, imported on first use."""

import importlib
from typing import Any

_TRAINERS = ("classifier", "extractor", "ngram", "tokenizer")


def __getattr__(name: str) -> Any:
    if name not in _TRAINERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{name}"), name)
    return globals()[name]
