"""Scores from trained models, and selection by any score."""

from corpusmill.stages.learned.classifier import Classifier
from corpusmill.stages.learned.importance import Importance
from corpusmill.stages.learned.perplexity import Perplexity
from corpusmill.stages.learned.select import Select

__all__ = ["Classifier", "Perplexity", "Importance", "Select"]  # noqa: RUF022 (the order of the docs)
