"""After each fault, the run or its rerun gives the bytes of an undisturbed run."""

import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import doomed
import psutil
import pytest
from demo_crawl import article
from sealed import can_seal
from support import COMMAND, Finished, command, eventually, files, rows, write

import corpusmill as cm

OWN = """
import ctypes, os, signal
import corpusmill as cm

@cm.filter
def noted(text):
    with open("computed", "a") as file:
        file.write(text.split()[0] + "\\n")
    return True

@cm.filter
def fragile(text):
    if text == "poison":
        ctypes.string_at(0)
    if os.path.exists(text):
        with open(text) as file:
            fate = int(file.read())
        os.unlink(text)
        os.kill(os.getpid(), fate)
    return True
"""


@pytest.fixture(autouse=True)
def own_stages(in_own_folder):
    write("faulty.py", OWN)
    yield
    sys.modules.pop("faulty", None)


def recipe(*stages, path="a.jsonl"):
    return write("r.yaml", f"sources: {{s: {{path: {path}}}}}\nstages: {list(stages)}")


def undisturbed():
    cm.run("r.yaml", output="undisturbed", workers=1)
    return files("undisturbed/corpus")


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_the_driver_killed_at_twenty_moments():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["corpusmill.api"])

    def run_until(*moment):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("old", "out")
        write("computed", "")
        driver = context.Process(target=doomed.run_until, args=("r.yaml", "out", *moment))
        driver.start()
        driver.join()
        return driver.exitcode

    cm.run(recipe(path=write("old.jsonl", ["old"])), output="old")
    shards = {f"s{k}": str(write(f"{k}.jsonl", [f"s{k} own", f"s{k} same", f"s{k} same"])) for k in range(8)}
    write("r.yaml", f"sources: {shards}\nstages: ['faulty:noted', exact_dedup]")
    old, new, rng = files("old/corpus"), undisturbed(), random.Random(0)
    assert run_until("task", 0) == 0
    tasks, moves = map(int, Path("moments").read_text().split())
    moments = [("task", n) for n in rng.sample(range(1, tasks), 10)] + [
        ("file", n) for n in rng.sample(range(1, moves), 10)
    ]
    for moment in moments:
        assert run_until(*moment) == -signal.SIGKILL
        eventually(lambda: all(map(is_gone, map(int, Path("workers").read_text().split()))))
        assert files("out/corpus") in (old, new) or not Path("out/corpus").exists()
        cm.run("r.yaml", output="out", workers=1)
        assert files("out/corpus") == new
        calls = Counter(Path("computed").read_text().split())
        assert len(calls) == 8 and sum(count > 3 for count in calls.values()) <= 2  # one shard for each worker


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSEGV])
def test_a_worker_that_dies_once_has_its_task_run_again(fate, caplog):
    """In a file of several shards, so that the tasks that read it and those that take from the spool both die."""
    write("a.jsonl", [f"shard-{k // 90}" if k % 90 == 0 else f"{k % 200} " + "x" * 50_000 for k in range(400)])
    expected = (recipe("faulty:fragile", "exact_dedup"), undisturbed())[1]
    fuses = [write(f"shard-{k}", str(int(fate))) for k in ((0, 4) if fate == signal.SIGKILL else (2,))]
    cm.run("r.yaml", output="out", workers=2)
    assert not any(fuse.exists() for fuse in fuses)
    assert files("out/corpus") == expected
    assert "being run again" in caplog.text


def test_a_document_that_crashes_a_native_library_is_one_ledger_row():
    write("a.jsonl", ["one", "poison", "two", "two", "three"])
    finished = command("run", recipe("faulty:fragile", "exact_dedup"), "-o", "out")
    assert finished.returncode == 0 and "crashed" in finished.stdout + finished.stderr
    assert [row["text"] for row in rows("out/corpus/data/train")] == ["one", "two", "three"]
    first, _ = rows("out/audit/removed")
    assert (first["origin"], first["stage"], first["reason"]) == ("s/a.jsonl#2", "fragile", "crashed")
    # The verdict is remembered, or this run would crash the tests.
    assert cm.run(recipe("faulty:fragile"), output="out", workers=1).kept == 4


def test_a_file_that_crashes_its_reader_is_one_ledger_row(monkeypatch):
    write("library/pypdfium2.py", "import ctypes\ndef __getattr__(name):\n    ctypes.string_at(0)")
    monkeypatch.syspath_prepend("library")
    for name in ("a.txt", "b.pdf", "c.txt"):
        write(f"in/{name}", f"%PDF-1.4 {name}")
    run = Finished("in", workers=2)
    assert len(run.kept) == 2
    assert [(row["origin"], row["reason"]) for row in run.removed] == [("s/b.pdf#0", "crashed")]


@pytest.mark.parametrize(
    ("mount", "message"),
    [("mount -t tmpfs -o size=100k none out/work", "the disk is full"), ("mount --bind -o ro out out", "Read-only")],
)
def test_a_disk_that_takes_no_more(mount, message):
    if not can_seal():
        pytest.skip("needs namespaces")
    Finished(write("a.jsonl", ["old"]))
    old = files("out/corpus")
    write("a.jsonl", [article(seed) for seed in range(300)])
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    failed = subprocess.run([*mounted, *COMMAND, "run", recipe(), "-o", "out"], capture_output=True, text=True)
    assert failed.returncode == 1 and message in failed.stderr and "Traceback" not in failed.stderr
    assert files("out/corpus") == old
    cm.run("r.yaml", output="out")
    assert files("out/corpus") == undisturbed()


@pytest.mark.parametrize("when", ["as it is read", "later"])
@pytest.mark.parametrize("change", [lambda: write("a.jsonl", ["new"]), lambda: os.unlink("a.jsonl")])
def test_an_input_that_changes_during_the_run_is_refused(when, change):
    Finished(write("a.jsonl", ["old"]))
    old = files("out/corpus")
    meddles = cm.filter(lambda text: change() or True)
    with pytest.raises(cm.CorpusmillError, match=r"a\.jsonl changed during the run"):
        Finished("a.jsonl", [meddles] if when == "as it is read" else ["exact_dedup", meddles])
    assert files("out/corpus") == old
    assert Finished(write("a.jsonl", ["new"])).texts == ["new"]
