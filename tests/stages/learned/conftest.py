import pytest


@pytest.fixture
def many_ranges(small_shards, monkeypatch):
    monkeypatch.setattr("corpusmill.stages.learned.ranking.RANGE_DOCUMENTS", 20)
