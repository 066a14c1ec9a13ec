import json
import random
import re
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from support import arrow, files, rows, some_texts, write
from token_runs import Tokenized

import corpusmill as cm
from corpusmill.models.topics import name_words
from corpusmill.stages.learned import topics
from corpusmill.text.scoring import stems
from corpusmill.text.scoring.k_means import SparseVectors, cluster_centres, improve_clusters, nearest_centres

SUBJECTS = {
    "cooking": ("en", "garlic butter oven simmer flour recipe onion pepper roast dough"),
    "football": ("en", "goalkeeper striker league referee penalty midfield stadium coach tackle season"),
    "sky": ("en", "galaxy telescope orbit comet nebula planet gravity eclipse asteroid lunar"),
    "날씨": ("ko", "기상청 미세먼지 소나기 태풍 한파 장마 폭염 습도 구름 일교차"),
    "반도체": ("ko", "반도체 메모리 웨이퍼 파운드리 공정 설계 수율 트랜지스터 회로 패키징"),
}
FIVE = [{"topics": {"count": 5}}]


def corpus(each=60, extra=""):
    dice, found = random.Random(0), []
    for k in range(each):
        for subject, (language, words) in SUBJECTS.items():
            chosen = dice.choices(words.split(), k=14)
            if language == "ko":
                text = (
                    " ".join(word + dice.choice(["은", "이", "을", "의", "에서", ""]) for word in chosen) + " 있습니다."
                )
            else:
                text = " ".join(f"{dice.choice(['the', 'and with the', 'of this', 'that is a'])} {w}" for w in chosen)
            found.append({"text": text + extra * (subject == "cooking"), "subject": subject, "id": f"{subject}{k}"})
    return found


def topics_of(records, stages=FIVE, **options):
    return [row["scores"]["topic"] for row in cm.curate(records, stages, **options).kept.to_pylist()]


def test_each_subject_becomes_a_topic_named_by_its_language_and_whole_words():
    pairs = set(zip((record["subject"] for record in corpus()), topics_of(corpus()), strict=True))
    assert len(pairs) == len({topic for _, topic in pairs}) == 5
    for subject, topic in pairs:
        language, *words = topic.split("_")
        assert language == SUBJECTS[subject][0] and len(words) == 3 and set(words) <= set(SUBJECTS[subject][1].split())


def test_a_korean_name_has_nouns_without_their_particles():
    spellings = [
        {"뜻은": 9},
        {"밝혔다": 5, "밝혔습니다": 4},
        {"인물을": 9},
        {"회의": 3, "회의를": 3},
        {"대통령은": 3, "대통령": 2},
    ]
    assert name_words(range(5), dict(enumerate(map(Counter, spellings)))) == ["인물", "회의", "대통령"]


def test_decomposed_korean_has_the_same_topics():
    assert topics_of([unicodedata.normalize("NFD", record["text"]) for record in corpus()]) == topics_of(corpus())


@pytest.mark.parametrize("private", [" Write to minjun.seo@mail.example.com." * 9, " Ship to 42 Wallaby Street." * 9])
def test_no_name_holds_personal_data_even_without_pii(private):
    def named(extra):
        return re.search("minjun|wallaby", " ".join(topics_of(corpus(extra=extra))))

    assert named(re.sub(r"[@.]|42|Street|Write to|Ship to|seo|mail|example|com", " ", private))
    assert not named(private)


def test_it_must_follow_the_masking_of_names(monkeypatch):
    monkeypatch.setattr(type(cm.Recipe(sources={"s": "s"}, stages=["pii"]).stages[0]), "name_models", ["a model"])
    with pytest.raises(cm.RecipeError, match="topics would publish names that pii masks"):
        cm.curate(corpus(), ["topics", "pii"])


def test_what_cannot_be_placed_is_other_and_stays():
    french = "Les enfants sont partis en vacances avec leurs grands-parents pendant tout le mois de juillet."
    found = topics_of([*corpus(), {"text": french}, {"text": "12 34 56"}])
    assert found[-2:] == ["other", "other"] and "other" not in found[:-2]
    assert topics_of(["One short text in English, and no other."]) == ["other"]
    assert topics_of(corpus(), [{"topics": {"count": 2}}])[:5] == ["en", "en", "en", "ko", "ko"]


@pytest.mark.parametrize("texts", [["the same words again"] * 50, [f"{k} + {k}" for k in range(50)]])
def test_texts_with_nothing_to_tell_them_apart(texts):
    assert topics_of(texts, language="en") == ["other"] * 50


def test_a_sample_is_enough(monkeypatch):
    monkeypatch.setattr(topics, "SAMPLE_DOCUMENTS", 100)
    assert sorted(Counter(topics_of(corpus(200))).values()) == [200] * 5


def test_workers_and_reruns_give_the_same_bytes():
    def run(output, count, workers=1):
        sources = {name: f"{name}.jsonl" for name in "abc"}
        cm.run(cm.Recipe(sources=sources, stages=[{"topics": {"count": count}}]), output=output, workers=workers)
        return files(f"{output}/corpus")

    for k, name in enumerate("abc"):
        write(f"{name}.jsonl", corpus()[k::3])
    assert run("again", 4) != run("again", 9) == run("fresh", 9, workers=2)


def test_the_driver_leaves_the_fit_to_its_workers(monkeypatch):
    # Workers are fresh processes, so only the driver loses the function.
    monkeypatch.setattr(topics, "fit_topics", None)
    cm.run(cm.Recipe(sources={"a": write("a.jsonl", corpus())}, stages=FIVE), output="out", workers=2)
    assert len({row["scores"]["topic"] for row in rows("out/corpus/data/train")}) == len(SUBJECTS)


def test_mix_weighs_topics_and_the_report_shows_them():
    names = sorted(set(topics_of(corpus())))
    weights = {names[0]: 3, names[-1]: 1}
    made = Tokenized({"docs": corpus()}, {"by": "topic", "weights": weights}, stages=FIVE)
    domains = made.record["train"][0]["domains"]
    assert list(domains) == list(weights)
    assert domains[names[0]]["tokens"] / domains[names[-1]]["tokens"] == pytest.approx(3, rel=0.05)
    assert {name: each["documents"] for name, each in made.manifest["topics"]["topic"].items()} == dict.fromkeys(
        names, 60
    )
    assert all(name in Path("out/audit/report.html").read_text(encoding="utf-8") for name in names)


@cm.score
def rating(text):
    return 4.4 if "garlic" in text or "onion" in text else None if "태풍" in text else 1.6


def test_ratings_are_counted_by_language_and_topic():
    cm.run(cm.Recipe(sources={"s": write("s.jsonl", corpus())}, stages=["language", rating, *FIVE]), output="out")
    manifest, kept = json.loads(Path("out/corpus/manifest.json").read_text("utf-8")), rows("out/corpus/data/train")
    expected = Counter((row["language"], {4.4: "4", 1.6: "2", None: "none"}[row["scores"]["rating"]]) for row in kept)
    counted = {
        (name, band): each["documents"] for name, own in manifest["ratings"].items() for band, each in own.items()
    }
    assert counted == expected and len(expected) == 4
    for topic, figures in manifest["topics"]["topic"].items():
        own = [row["scores"]["rating"] for row in kept if row["scores"]["topic"] == topic and row["scores"]["rating"]]
        assert figures["mean_rating"] == pytest.approx(np.mean(own), abs=0.006)


def plain_stems(text):
    table, found = stems._table(), Counter()
    kinds = "".join("olhug"[table[ord(char)] & 7] for char in text)
    for run in re.finditer(r"(?<![gl])l{3,}|(?<![glh])h{2,}|(?<!g)(?=uu)", kinds):
        found[
            "".join(char.lower()[0] for char in text[run.start() :][: min(len(run[0]), 6) if "l" in run[0] else 2])
        ] += 1
    return found


@given(some_texts)
def test_stems_follow_their_plain_definition(texts):
    found = stems.count_stems(arrow(texts))
    for text, (first, last) in zip(texts, pairwise(found.bounds), strict=True):
        expected = plain_stems(text)
        assert found.counts[first:last].tolist() == list(expected.values())
        words = [stems.word_at(memoryview(text.encode()), start) for start in found.starts[first:last].tolist()]
        assert all(word.startswith(stem) for word, stem in zip(words, expected, strict=True))


def test_only_the_opening_of_a_long_text_is_read():
    many = " ".join(a + b + c for a in "abcdefghij" for b in "abcdefghij" for c in "abcdefghij")
    found = stems.count_stems(arrow([many, "word " * 100_000 + "late", "漢字" * 50_000]))
    assert np.diff(found.bounds).tolist() == [stems.MOST_STEMS, 1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_the_clusters(seed):
    def merit(clusters):
        return sum(np.linalg.norm(dense[clusters == k].sum(axis=0)) for k in range(4))

    dice = np.random.default_rng(seed)
    dense = (dice.random((40, 12)) ** 4).astype(np.float32)
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    vectors = SparseVectors(np.tile(np.arange(12, dtype=np.int32), 40), dense.ravel(), 12 * np.arange(41))
    clusters = np.arange(40) % 4
    best = improve_clusters(vectors, clusters, 4, 12)
    assert best == pytest.approx(merit(clusters))
    assert all(merit(np.where(np.arange(40) == d, k, clusters)) < best + 1e-4 for d in range(40) for k in range(4))
    centres = cluster_centres(vectors, clusters, 4, 12)
    assert np.linalg.norm(centres, axis=0) == pytest.approx(1)
    assert nearest_centres(vectors, centres)[0].tolist() == (dense @ centres).argmax(axis=1).tolist()
