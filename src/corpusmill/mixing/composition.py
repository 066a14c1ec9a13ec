"""Counts the finished corpus by topic and by rating, for the summary, the card and the report."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.engine.cache import TEXT_BYTES
from corpusmill.engine.dataflow import Counts, ShardDataset, ShardRef, ShardSnapshot
from corpusmill.engine.plan import Plan
from corpusmill.engine.run import Run
from corpusmill.keys import code_key, digest
from corpusmill.outcome import SummarySection
from corpusmill.recipe.model import Recipe
from corpusmill.stages.corpus import Emissions
from corpusmill.text.buffers import TEXT

_TOPIC, _RATING, _UNRATED = "topic", "rating", "none"
_LANGUAGES_SHOWN = 4
_SUMS = Counts("documents, bytes and ratings by topic, and bytes by language and rating")


def check_topics_follow_masking(recipe: Recipe) -> None:
    """Raise if `topics` would take its words from text in which a later stage masks people's names."""
    for name, source in recipe.sources.items():
        stages, own = [*source.stages, *recipe.stages], len(source.stages)
        for index in (index for index, stage in enumerate(stages) if stage.recipe_name == "topics"):
            if label := next((later.label for later in stages[index:] if later.name_models), None):
                place = ("sources", name, "stages", index) if index < own else ("stages", index - own)
                raise recipe.error(place, f"topics would publish names that {label} masks. Move it after {label}.")


def composition_sections(run: Run, shards: list[ShardRef]) -> dict[str, SummarySection]:
    """Return the sections on ratings and topics, for those of the two that the corpus has."""
    topics, ratings = _scores(run.plan, "topics", _TOPIC, TEXT), _scores(run.plan, "rating", _RATING, pa.float64())
    if not topics and not ratings:
        return {}
    dataset = ShardDataset(run, shards, "Counting ratings and topics")
    key = digest(code_key(__name__), dataset.state_key(), topics, ratings)
    record = run.cached(key, dict[str, Any], partial(_count, dataset, topics, ratings[0] if ratings else None))
    sections = {}
    if record["ratings"]:
        sections["ratings"] = SummarySection("Ratings", record["ratings"], [_rating_table(record["ratings"])])
    if record["topics"]:
        tables = [_topic_table(score, found) for score, found in record["topics"].items()]
        sections["topics"] = SummarySection("Topics", record["topics"], tables)
    return sections


def _scores(plan: Plan, title: str, column: str, type: pa.DataType) -> list[str]:
    """Return the names of a stage's score, whether this run makes it or an earlier corpus brings it."""
    names = [column, *(step.score_name(column) for step in plan.steps if step.stage.recipe_name == title)]
    return [name for name in dict.fromkeys(names) if plan.scores.get(name) == type]


def _count(dataset: ShardDataset, topics: Sequence[str], rating: str | None) -> dict[str, Any]:
    record: dict[str, Any] = {"ratings": {}, "topics": {}}
    for (section, outer, inner, figure), amount in sorted(dataset.map(partial(_add_up, topics, rating))[_SUMS].items()):
        record[section].setdefault(outer, {}).setdefault(inner, {})[figure] = amount
    for figures in (figures for by_topic in record["topics"].values() for figures in by_topic.values()):
        rated, hundredths = figures.pop("rated"), figures.pop("hundredths")
        figures["mean_rating"] = round(hundredths / rated / 100, 2) if rated else None
    return record


def _add_up(topics: Sequence[str], rating: str | None, shard: ShardSnapshot) -> Emissions:
    """Send whole numbers only, whose sums do not depend on the order in which they come."""
    ratings = (shard.column(rating) if rating else pa.nulls(len(shard.rows))).cast(pa.float64())
    values = ratings.to_numpy(zero_copy_only=False)
    rated, values = np.isfinite(values), np.nan_to_num(values, posinf=0, neginf=0)
    sizes = {"documents": np.ones(len(values), np.int64), "bytes": shard.column(TEXT_BYTES)}
    for score in topics:
        figures = sizes | {"rated": rated.astype(np.int64), "hundredths": np.rint(100 * values).astype(np.int64)}
        yield _sums("topics", pa.repeat(score, len(values)), shard.column(score).cast(TEXT).fill_null("none"), figures)
    if rating:
        nearest = pa.array(np.floor(values.clip(0, 5) + 0.5).astype(np.int64), mask=~rated).cast(TEXT)
        yield _sums("ratings", shard.column("language").cast(TEXT).fill_null("und"), nearest.fill_null(_UNRATED), sizes)


def _sums(section: str, outer: pa.Array, inner: pa.Array, figures: dict[str, Any]) -> Any:
    groups = pa.table({"outer": outer, "inner": inner} | figures).group_by(["outer", "inner"], use_threads=False)
    rows = groups.aggregate([(name, "sum") for name in figures]).to_pylist()
    return _SUMS.emit(
        {(section, row["outer"], row["inner"], name): row[f"{name}_sum"] for row in rows for name in figures}
    )


def _rating_table(by_language: dict[str, Any]) -> list[list[str]]:
    documents, sizes = Counter[str](), Counter[str]()
    for language, by_rating in by_language.items():
        for rating, figures in by_rating.items():
            documents[rating] += figures["documents"]
            sizes[language] += figures["bytes"]
    rated = [language for language, _ in sizes.most_common() if by_language[language].keys() - {_UNRATED}]
    shown = rated[:_LANGUAGES_SHOWN] if len(sizes) > 1 else []

    def share(rating: str, languages: Sequence[str]) -> str:
        size = sum(by_language[language].get(rating, {}).get("bytes", 0) for language in languages)
        return f"{size / max(sum(sizes[language] for language in languages), 1):.1%}"

    return [
        ["rating, rounded", "documents kept", "of the text", *(f"of {language}" for language in shown)],
        *(
            [rating, f"{count:,}", share(rating, list(sizes)), *(share(rating, [language]) for language in shown)]
            for rating, count in sorted(documents.items())
        ),
    ]


def _topic_table(score: str, by_topic: dict[str, Any]) -> list[list[str]]:
    total = max(sum(figures["bytes"] for figures in by_topic.values()), 1)
    is_rated = any(figures["mean_rating"] is not None for figures in by_topic.values())
    rows = [[score, "documents", "of the text", "mean rating"]]
    for topic, figures in sorted(by_topic.items(), key=lambda item: -item[1]["bytes"]):
        mean = "" if figures["mean_rating"] is None else f"{figures['mean_rating']:.2f}"
        rows.append([topic, f"{figures['documents']:,}", f"{figures['bytes'] / total:.1%}", mean])
    return [row[: 3 + is_rated] for row in rows]
