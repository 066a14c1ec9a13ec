"""The earlier home of these names."""

from corpusmill.cli.options import AsJson, Out
from corpusmill.cli.printing import print_json, say

__all__ = ["AsJson", "Out", "print_json", "say"]
