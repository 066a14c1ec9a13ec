"""Personal data, harm and rights."""

from corpusmill.stages.safety.pii import Pii

__all__ = ["Pii"]
