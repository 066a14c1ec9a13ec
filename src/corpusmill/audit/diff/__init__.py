"""Which documents moved between two runs, and which option moved them."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from corpusmill.audit.diff.causes import Change, Changes
from corpusmill.audit.diff.fates import Fate, Way, paired
from corpusmill.audit.published import Published
from corpusmill.formats.paths import PathLike


@dataclass
class Move:
    source: str
    before: str  # train, validation, absent, or stage/reason
    after: str
    edited: bool  # it stayed where it was, with another text
    documents: int
    causes: list[Change]
    ids: list[str]  # the first few


@dataclass
class Difference:
    unchanged: int
    moves: list[Move]
    changes: list[Change]


def diff(a: PathLike, b: PathLike, *, limit: int = 5) -> Difference:
    """Documents are matched by id. `limit` is how many of them each move names."""
    runs = Published(a), Published(b)
    changes, counts, ids = Changes(*runs), Counter[Way](), defaultdict[Way, list[str]](list)
    for way, found in paired(*runs):
        counts[way] += len(found)
        if way.has_moved:
            ids[way] = sorted([*ids[way], *found.sort()[:limit].to_pylist()])[:limit]
    moves = [
        Move(way.source, _named(way.before), _named(way.after), way.edited, count, changes.behind(way), ids[way])
        for way, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        if way.has_moved
    ]
    return Difference(counts.total() - sum(move.documents for move in moves), moves, changes.all)


def _named(fate: Fate) -> str:
    return f"{fate.stage}/{fate.reason}" if fate.stage else fate.reason or "absent"
