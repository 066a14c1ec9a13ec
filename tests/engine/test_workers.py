import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest
from demo_crawl import article
from support import COMMAND, Finished, command, eventually, files, write

import corpusmill as cm

WAITS = """
import os, time
import corpusmill as cm

@cm.filter
def waits(text):
    while os.path.exists("hold"):
        open("waiting", "w").close()
        time.sleep(0.05)
    return True
"""


def test_both_workers_work_on_one_file():
    @cm.score
    def process(text):
        Path(f"began-{os.getpid()}").touch()
        if text == "wait":  # holds one worker until the other has a share
            eventually(lambda: len(list(Path().glob("began-*"))) == 2)
        return os.getpid()

    run = Finished(write("a.jsonl", ["wait", *["x" * 50_000] * 500]), [process], workers=2)
    assert len(Counter(row["scores"]["process"] for row in run.kept)) == 2


def test_the_workers_shrink_to_fit_the_memory():
    recipe = cm.Recipe(sources={"s": write("a.jsonl", ["one"])})
    cm.run(recipe, output="out", workers=8, memory="1GB")
    assert '"workers": 1,' in Path("out/audit/run.json").read_text()
    with pytest.raises(cm.RecipeError, match="too little"):
        cm.run(recipe, output="out", memory="100MB")


def test_a_run_too_small_for_a_worker_leaves_none_behind():
    write("a.jsonl", ["one"])
    script = (
        "import psutil, sys; from corpusmill.cli import app\n"
        "app(['run', 'web', 'a.jsonl', '-o', 'out'], standalone_mode=False)\n"
        "sys.exit(len(psutil.Process().children()))"
    )
    assert subprocess.run([COMMAND[0], "-c", script], capture_output=True).returncode == 0


def test_a_worker_that_always_dies_is_an_error_and_the_old_corpus_stays():
    Finished(path := write("a.jsonl", ["one"]))
    before = files("out/corpus")
    with pytest.raises(cm.CorpusmillError, match="a worker died with status 9"):
        Finished(path, [cm.filter(lambda text: os._exit(9))], workers=2)
    assert files("out/corpus") == before


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_driver_leaves_no_worker_and_no_corpus_and_resumes(stop):
    write("own.py", WAITS)
    write("a.jsonl", [article(seed) for seed in range(20)])
    write("r.yaml", "sources: {s: {path: a.jsonl, stages: [normalize, 'own:waits', exact_dedup]}}")
    hold = write("hold", "")
    with subprocess.Popen([*COMMAND, "run", "r.yaml", "-o", "out", "--workers", "2"], stderr=subprocess.PIPE) as driver:
        try:
            eventually(Path("waiting").exists)
            workers = psutil.Process(driver.pid).children()
        finally:
            driver.send_signal(stop)
        assert len(workers) == 2
        assert (b"resume" in driver.communicate(timeout=60)[1]) == (stop == signal.SIGINT)
    eventually(lambda: all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers))
    assert not Path("out/corpus").exists()
    hold.unlink()
    assert [command("run", "r.yaml", "-o", output).returncode for output in ("out", "fresh")] == [0, 0]
    assert files("out/corpus") == files("fresh/corpus")
