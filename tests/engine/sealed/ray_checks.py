"""The Ray engine, on nodes that share this machine's loopback. test_sealed.py runs these."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
import sealed
from support import COMMAND, eventually, files, rows, write

import corpusmill as cm
from corpusmill.models import bpe

OWN = """
import ctypes, os, time
import numpy as np, ray
import corpusmill as cm
from corpusmill.stages.base import Columns, Filter

@cm.filter
def waits(text):
    node = lambda: ray.get_runtime_context().get_node_id()
    while os.path.exists("hold") or (ray.is_initialized() and os.path.exists("doomed-" + node())):
        open("waiting-" + node(), "w").close()
        time.sleep(0.05)
    return True

@cm.filter
def fragile(text):
    return text != "poison" or ctypes.string_at(0)

class Neural(Filter):
    title = "neural"
    uses = Columns(measures=("gpus", "process"), scores=("gpus", "process"))
    wants_gpu = property(lambda self: True)

    def compute(self, batch):
        return {"gpus": np.full(len(batch), len(ray.get_gpu_ids())), "process": np.full(len(batch), os.getpid())}

@cm.score
def beside(text):
    return len(ray.get_gpu_ids())
"""
WATCH = """
import sys

def note(line):
    with open("{log}", "a") as log:
        print(line, file=log)

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if "metadata" in str(host) or str(host).startswith("169.254."):
            note("asked")
            raise OSError("refused by the test")
    elif event == "open" and str(arguments[0]).endswith("ray_bootstrap_config.yaml") and arguments[1] == "r":
        note("looked")

sys.addaudithook(watch)
"""


def test_a_cluster_started_here_asks_no_metadata_address_and_ends_with_the_command(monkeypatch):
    sealed.require_seal()
    write("site/sitecustomize.py", WATCH.format(log=write("log", "").absolute()))
    write("nodes.py", OWN)
    write("r.yaml", f"sources: {{s: {write('a.jsonl', ['one', 'two', 'one'])}}}\nstages: ['nodes:waits', exact_dedup]")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()), prepend=os.pathsep)
    hold = write("hold", "")
    with subprocess.Popen([*COMMAND, "run", "r.yaml", "-o", "out", "--engine", "ray", "--workers", "1"]) as driver:
        try:
            eventually(
                lambda: driver.poll() is not None or (Path("log").read_text() and list(Path().glob("waiting-*")))
            )
            started = psutil.Process(driver.pid).children(recursive=True)
        finally:
            hold.unlink()
    assert driver.returncode == 0 and set(Path("log").read_text().split()) == {"looked"}
    eventually(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in started))
    assert [row["text"] for row in rows("out/corpus/data/train")] == ["one", "two"]


@pytest.fixture(scope="module")
def cluster(s3):
    with sealed.ray_cluster({"num_cpus": 1, "num_gpus": 1}, {"num_cpus": 1}) as started:
        yield started


@pytest.fixture
def nodes(cluster, monkeypatch):
    """The stages above."""
    write("nodes.py", OWN)
    monkeypatch.syspath_prepend(os.getcwd())
    yield __import__("nodes")
    del sys.modules["nodes"]


def test_two_nodes_with_s3_give_the_local_engines_bytes(cluster, place):
    place.put("in/large.jsonl", [f"{k % 150} " + "x" * 50_000 for k in range(200)])
    stages = ["normalize", "exact_dedup", "minhash", {"holdout": {"share": 0.1}}]
    tokenize = {"tokenizer": str(write("bytes.json", bpe.train([], 257))), "format": "megatron"}
    recipe = cm.Recipe(sources={"s": f"{place.url}/in"}, stages=stages, tokenize=tokenize)
    cm.run(recipe, output=f"{place.url}/local", workers=1)
    assert cm.run(recipe, output=f"{place.url}/ray", engine="ray").removed > 150
    for folder in ("corpus", "audit/removed", "audit/measures"):
        assert place.files(f"ray/{folder}") == place.files(f"local/{folder}") != {}
    pair = [Path(path) for path in sorted(place.files("ray/corpus/tokens/train"))]
    assert [path.suffix for path in pair] == [".bin", ".idx"] and pair[0].stem == pair[1].stem


def test_one_process_holds_the_gpu_and_a_crash_is_a_ledger_row(nodes):
    sources = {f"s{k}": write(f"{k}.jsonl", ["one", "two", "poison"][: 2 + (k == 0)]) for k in range(4)}
    stages = [nodes.beside, nodes.Neural(), "exact_dedup", nodes.fragile]
    cm.run(cm.Recipe(sources=sources, stages=stages), output="out", engine="ray")
    measures = rows("out/audit/measures")
    assert len({row["neural.process"] for row in measures}) == 1
    assert {(row["neural.gpus"], row["beside.beside"]) for row in measures} == {(1, 0)}
    assert [row["origin"] for row in rows("out/audit/removed") if row["reason"] == "crashed"] == ["s0/0.jsonl#3"]


def test_a_node_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr("corpusmill.engine.workers.ray_worker.code_key", lambda module: "another")
    with pytest.raises(cm.CorpusmillError, match="other versions"):
        cm.run(cm.Recipe(sources={"s": write("a.jsonl", ["one"])}), output="out", engine="ray")


def test_a_node_lost_in_mid_pass(cluster, nodes, caplog):
    sources = {f"s{k}": write(f"{k}.jsonl", [f"own {k}", "shared"]) for k in range(6)}
    recipe, (doomed,) = cm.Recipe(sources=sources, stages=[nodes.waits, "exact_dedup"]), cluster.worker_nodes
    cm.run(recipe, output="local", workers=1)
    hold = write("hold", "")
    write(f"doomed-{doomed.node_id}", "")  # a worker outlives its node for a moment, and must not finish meanwhile

    def lose_it():
        try:
            eventually(Path(f"waiting-{doomed.node_id}").exists)
            cluster.remove_node(doomed, allow_graceful=False)
        finally:
            hold.unlink()

    threading.Thread(target=lose_it).start()
    cm.run(recipe, output="out", engine="ray")
    assert "being run again" in caplog.text
    assert files("out/corpus") == files("local/corpus")
