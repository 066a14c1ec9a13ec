"""Texts and shortcuts for the tests of the learned stages."""

import random

from demo_crawl import article

import corpusmill as cm


def articles(language="en", count=60, first=0):
    return [article(seed, language, 2) for seed in range(first, first + count)]


def shuffled(texts):
    return [" ".join(random.Random(text).sample(text.split(), len(text.split()))) for text in texts]


def scores(texts, stage, name=None, **options):
    """The published score of each text that stays."""
    kept = cm.curate(texts, [stage], **options).kept
    return [row[name or next(iter(stage))] for row in kept["scores"].to_pylist()]
