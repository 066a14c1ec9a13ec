"""Sorts a corpus into topics that are learned from the corpus itself."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.models.coverage import SURE_ENOUGH
from corpusmill.models.topics import NO_TOPIC, TopicModel, fit_topics, name_words
from corpusmill.stages.base import Columns, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import REMOVED, Channel, Records
from corpusmill.stages.corpus import CorpusStage, Dataset, Decision, Emissions, ShardView
from corpusmill.stages.languages import languages_of
from corpusmill.stages.learned.scorer import by_language
from corpusmill.text.buffers import TEXT, each_bytes
from corpusmill.text.composing import composed
from corpusmill.text.hashing import uniform_draws
from corpusmill.text.masking import masked
from corpusmill.text.scoring.stems import BUCKETS, MOST_BYTES, StemCounts, count_stems, joined_counts, word_at

OTHER = "other"
SAMPLE_DOCUMENTS = 10_000  # a worker holds their stems, at up to 9 KB for each
_FEWEST_PER_TOPIC = 10  # sampled documents
_SMALLEST_LANGUAGE = 0.01  # of the documents, for it to get a topic
_READ_FOR_A_NAME = 100  # documents of each topic, on average

_TOPICS = Channel("topics", ["topic"], "document")
_SAMPLES = Channel("each shard's sample, by language", ["language", "shard", *StemCounts._fields])

Spelling = tuple[str, int, int, str]  # a language, one of its topics, a stem, and a word with that stem


class Topics(CorpusStage):
    """Cluster each language's documents by their words, and name each cluster in `scores.topic`."""

    title = "topics"
    uses = Columns(("text", "language"), labels=("language",), decided={"topic": TEXT})

    count: int = limit(24, "The maximum number of topics, for all languages together.", ge=1, le=200)
    seed: int | None = limit(None, "The random seed. By default, the recipe's `seed`.", ge=0, lt=1 << 63)

    def compute(self, batch: Batch) -> Outputs:
        return {"language": languages_of(batch, SURE_ENOUGH)}

    def decide(self, dataset: Dataset) -> Decision:
        sizes = Counter[str]()
        for found in dataset.collect(_count_languages):
            sizes.update(found)
        counts = _share_out(self.count, sizes)
        # A small language gets more than its share of the sample, as it does of the topics.
        rates = {name: SAMPLE_DOCUMENTS * count / counts.total() / sizes[name] for name, count in counts.items()}
        models = self._fit(dataset, +Counter({name: count * (count > 1) for name, count in counts.items()}), rates)
        rates = {name: _READ_FOR_A_NAME * counts[name] / sizes[name] for name in models}
        names = {name: [name] for name in counts} | self._name(dataset, models, rates)
        return Decision(dataset.merge(REMOVED), "", edits=dataset.map(partial(_assign, models, names))[_TOPICS])

    def _fit(self, dataset: Dataset, counts: Counter[str], rates: Mapping[str, float]) -> dict[str, TopicModel]:
        """Return each language's model. Workers fit them, because the sample would not fit in the driver's memory."""
        samples = dataset.map(partial(self._sample, {name: rates[name] for name in counts}))[_SAMPLES]
        return dict(dataset.collect_groups(partial(self._fit_language, counts), samples))

    def _fit_language(self, counts: Counter[str], samples: Records) -> tuple[str, TopicModel]:
        language, columns = samples["language"][0], [samples[field] for field in StemCounts._fields]
        parts = [StemCounts(*(column[row] for column in columns)) for row in np.argsort(samples["shard"])]
        return language, fit_topics(joined_counts(parts), counts[language], self.seed or 0)

    def _name(self, dataset: Dataset, models: dict[str, TopicModel], rates: dict[str, float]) -> dict[str, list[str]]:
        telling = {language: model.telling_stems for language, model in models.items()}
        spellings = defaultdict[tuple[str, int], dict[int, Counter[str]]](dict)
        for found in dataset.collect(partial(self._spell, models, telling, rates)):
            for (language, topic, stem, word), documents in found.items():
                spellings[language, topic].setdefault(stem, Counter())[word] += documents
        names = defaultdict[str, list[str]](list)
        for language, by_topic in telling.items():
            for topic, stems in enumerate(by_topic.tolist()):
                name = "_".join([language, *name_words(stems, spellings[language, topic])])
                names[language].append(f"{name}_{topic}" if name in (language, *names[language]) else name)
        return names

    def _drawn(self, rates: Mapping[str, float], shard: ShardView) -> Iterator[tuple[str, pa.Array]]:
        """Yield each language with the texts that are drawn from it."""
        draws = uniform_draws(shard.column("origin"), f"topics {self.seed}")
        for language, rows in by_language(shard.output("language")):
            if len(rows := rows[draws[rows] < rates.get(language, 0)]):
                yield language, composed(shard.column("text", shard.documents[rows]))

    def _sample(self, rates: Mapping[str, float], shard: ShardView) -> Emissions:
        for language, texts in self._drawn(rates, shard):
            lists = {field: pa.array([values]) for field, values in count_stems(texts)._asdict().items()}
            yield _SAMPLES.emit([language], language=[language], shard=shard.documents[:1], **lists)

    def _spell(
        self, models: dict[str, TopicModel], telling: dict[str, np.ndarray], rates: dict[str, float], shard: ShardView
    ) -> Counter[Spelling]:
        """Count the words behind each topic's telling stems. They come from masked text, so no name can hold more."""
        found = Counter[Spelling]()
        for language, texts in self._drawn(rates, shard):
            texts = masked(pc.utf8_slice_codeunits(texts, 0, 2 * MOST_BYTES))
            stems, contents = count_stems(texts), list(each_bytes(texts))
            rows = np.repeat(np.arange(len(texts)), np.diff(stems.bounds))
            topics = models[language].assign(stems)[rows]
            wanted = BUCKETS * np.arange(len(telling[language]))[:, None] + telling[language]
            is_telling = np.isin(BUCKETS * topics + stems.buckets, wanted)
            columns = (each[is_telling].tolist() for each in (rows, topics, stems.buckets, stems.starts))
            for row, topic, stem, start in zip(*columns, strict=True):
                found[language, topic, stem, word_at(contents[row], start)] += 1
        return found


def _count_languages(shard: ShardView) -> dict[str, int]:
    return {language: len(rows) for language, rows in by_language(shard.output("language"))}


def _share_out(count: int, sizes: Counter[str]) -> Counter[str]:
    """Return how many topics each language gets: about in proportion to the square root of its documents."""
    counts = Counter[str]()
    large = sorted(name for name, size in sizes.items() if size >= _SMALLEST_LANGUAGE * sizes.total())
    for _ in range(count):
        if wanting := [name for name in large if sizes[name] >= _FEWEST_PER_TOPIC * (counts[name] + 1)]:
            counts[max(wanting, key=lambda name: sizes[name] / (counts[name] + 0.5) ** 2)] += 1
    return counts


def _assign(models: Mapping[str, TopicModel], names: Mapping[str, list[str]], shard: ShardView) -> Emissions:
    for language, rows in by_language(shard.output("language")):
        documents, topics = shard.documents[rows], np.zeros(len(rows), np.int64)
        if language in models:
            topics = models[language].assign(count_stems(composed(shard.column("text", documents))))
        known = pa.array([OTHER, *names.get(language, [OTHER])], TEXT)
        yield _TOPICS.emit(documents, topic=known.take(topics - NO_TOPIC))
