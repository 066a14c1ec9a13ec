"""corpusmill train classifier and ngram"""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
