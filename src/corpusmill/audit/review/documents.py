"""The documents that can be reviewed: those of the corpus, and the survey's sample of the removed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpusmill.audit.excerpts import excerpts
from corpusmill.audit.published import Published
from corpusmill.formats.manifest import SPLITS
from corpusmill.text.hashing import lots

SAMPLE_SIZE, REMOVED_SHARE, KEPT_CHARS = 100, 0.3, 20_000
_OPENING_CHARS = 500

Member = TypeVar("Member")
Cell = tuple[str, str]  # a stratum, and a language within it


@dataclass(frozen=True)
class Document:
    id: str
    origin: str
    url: str | None
    text: str
    kept: bool
    stratum: str  # its source, or the rule that removed it
    stratum_size: int

    @property
    def opening(self) -> str:
        """A label holds for as long as this stays the same."""
        return xxhash.xxh3_64_hexdigest(self.text[:_OPENING_CHARS].encode())


def look_up(run: Published, origins: Collection[str]) -> list[Document]:
    removed = [document for rule in _removed(run).values() for document in rule if document.origin in origins]
    rows = list(run.find(SPLITS, ["origin"], origins))
    texts, urls = (excerpts(pa.array([row[name] for row in rows], pa.string()), KEPT_CHARS) for name in ("text", "url"))
    sizes = {source: stages[-1]["kept"] for source, stages in run.manifest["counts"]["funnel"].items()}
    return removed + [
        Document(row["id"], row["origin"], url or None, text, True, row["source"], sizes.get(row["source"]) or 1)
        for row, text, url in zip(rows, texts, urls, strict=True)
    ]


def reviewable(run: Published) -> int:
    return run.manifest["counts"]["kept"] + sum(map(len, _removed(run).values()))


def draw(run: Published, size: int) -> list[Document]:
    """Kept documents in proportion to their sources and languages, and removed ones to their rules, shuffled.

    The draw is by hash, so every reviewer and every rerun meets the same documents.
    """
    rules = _removed(run)
    removed = _in_proportion(
        {(rule, ""): members for rule, members in rules.items()},
        {(rule, ""): members[0].stratum_size for rule, members in rules.items()},
        max(int(size * REMOVED_SHARE), size - run.manifest["counts"]["kept"]),
    )
    kept = look_up(run, set(_in_proportion(*_luckiest(run, size), size - len(removed))))
    return sorted([*kept, *removed], key=lambda document: xxhash.xxh3_64_intdigest(document.origin.encode(), 1))


def _removed(run: Published) -> dict[str, list[Document]]:
    rules = {}
    for rule in run.findings.survey.dropped:
        name, examples = f"{rule.stage}/{rule.reason}", [example for example in rule.examples if example.text]
        if examples:
            rules[name] = [Document(e.id, e.origin, e.url, e.text, False, name, rule.documents) for e in examples]
    return rules


def _luckiest(run: Published, size: int) -> tuple[dict[Cell, list[str]], Counter[Cell]]:
    """For each source and language: the origins that draw the lowest lots, and how many documents it has."""
    best, sizes = defaultdict[Cell, list[tuple[float, str]]](list), Counter[Cell]()
    for part in run.parts(*SPLITS):
        for batch in run.batches(part, ["origin", "source", "language"]):
            luck = lots(batch["origin"].combine_chunks(), "review")
            cells = batch.append_column("luck", [luck]).sort_by("luck").group_by(["source", "language"], False)
            listed = cells.aggregate([("luck", "list"), ("origin", "list"), ([], "count_all")])
            firsts = (pc.list_slice(listed[f"{name}_list"], 0, size).to_pylist() for name in ("luck", "origin"))
            counts = listed.select(["source", "language", "count_all"]).to_pylist()
            for row, drawn, origins in zip(counts, *firsts, strict=True):
                cell = row["source"], row["language"] or ""
                sizes[cell] += row["count_all"]
                best[cell] = sorted([*best[cell], *zip(drawn, origins, strict=True)])[:size]
    return {cell: [origin for _, origin in found] for cell, found in best.items()}, sizes


def _in_proportion(members: Mapping[Cell, Sequence[Member]], sizes: Mapping[Cell, int], count: int) -> list[Member]:
    """One for each stratum, and the rest by Sainte-Laguë's method, under which a larger count only adds."""
    largest = {cell[0]: cell for cell in sorted(sizes, key=lambda cell: (sizes[cell], cell))}
    seats = [
        (rank > 0 or largest[cell[0]] != cell, (rank + 0.5) / sizes[cell], cell, rank)
        for cell, own in members.items()
        for rank in range(len(own))
    ]
    return [members[cell][rank] for *_, cell, rank in sorted(seats)[:count]]
