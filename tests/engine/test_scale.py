import simulation
from demo_crawl import article
from support import write


def test_a_shuffles_files_and_reads_grow_with_the_shards_not_with_shards_times_partitions():
    sample = write("a.jsonl", [article(seed % 900, paragraphs=4) for seed in range(1000)])
    recorded = simulation.record("web", sample)
    small, large = (simulation.simulate("web", sample, recorded, shards, workers=2) for shards in (5000, 20_000))
    assert large["partitions"] > 2 * small["partitions"] > 100
    assert large["files"] < 20_000 and large["reads"] < 20_000 * large["partitions"] / 20
