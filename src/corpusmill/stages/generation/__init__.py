"""Stages that ask a language model."""

from corpusmill.stages.generation.judge import Judge
from corpusmill.stages.generation.rewrite import Rewrite

__all__ = ["Judge", "Rewrite"]
