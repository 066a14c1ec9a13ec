import gzip
import json
import re
import subprocess
import sys

from demo_crawl import crawl
from support import command, rows, write

from corpusmill.stages import BUILT_IN


def demo_crawl(path="crawl/a.warc.gz"):
    return write(path, b"".join(map(gzip.compress, crawl())))


def test_the_main_job_prints_its_funnel():
    demo_crawl()
    done = command("run", "web", "crawl/*.warc.gz", "-o", "out")
    assert done.returncode == 0, done.stderr
    assert "Kept 40 of 61 documents" in done.stdout
    assert re.search(r"exact_dedup +54 +6 +48", done.stdout) and "email 6, phone 6" in done.stdout
    assert {row["language"] for row in rows("out/corpus/data/train")} == {"en", "ko"}


def test_init_prints_a_recipe_that_runs():
    demo_crawl()
    write("recipe.yaml", command("init", "web").stdout)
    summary = json.loads(command("run", "recipe.yaml", "--set", "language.keep=[ko]", "--json").stdout)
    assert summary["languages"] == {"ko": 20}


def test_a_damaged_file_exits_3_on_every_run_unless_allowed():
    path = demo_crawl("[bold]cut.warc.gz")
    path.write_bytes(path.read_bytes()[:-3000])
    for _ in range(2):
        done = command("run", "web", path, "-o", "out")
        assert done.returncode == 3 and "[bold]cut.warc.gz is damaged" in done.stderr
    assert len(rows("out/corpus/data/train")) == 40
    assert command("run", "web", path, "-o", "out", "--allow-damaged").returncode == 0


def test_bad_commands_exit_2_without_a_traceback():
    write("a.jsonl", [{"content": "one"}])
    for arguments, message in {
        ("run", "web", "a.jsonl", "-o", "out"): "Set text_field: content",
        ("run", "wbe", "a.jsonl"): '"web"',
        ("run", "web", "a.jsonl", "--set", "seed"): "stage.option=value",
        ("run", "web", "a.jsonl", "--set", "https://me:secret@files.example/a"): "https://files.example/a",
        ("init", "nothing"): "web",
        ("stages", "minhsh"): '"minhash"',
    }.items():
        done = command(*arguments)
        assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_stages_lists_every_option():
    listed = command("stages").stdout
    assert all(f"\n  {option}: " in listed for stage in BUILT_IN.values() for option in stage.model_fields)
    assert list(json.loads(command("stages", "minhash", "--json").stdout)) == ["minhash"]


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "corpusmill", "--help"], capture_output=True, text=True
    )
    assert "run" in done.stdout and not re.search("numba|pyarrow|numpy", done.stderr)


def test_only_the_first_run_says_that_it_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_CACHE", str(tmp_path / "kernels"))
    write("a.jsonl", ["one"])
    write("r.yaml", "sources: {s: {path: a.jsonl, stages: [normalize]}}")
    assert command("run", "r.yaml", "-o", "first", "--workers", "2").stderr.count("Compiling") == 1
    assert command("run", "r.yaml", "-o", "second").stderr == ""


def test_plan_lsh():
    given = json.loads(command("plan", "lsh", "--bands", "20", "--rows", "5", "--json").stdout)
    curve = {point["similarity"]: round(point["probability"], 6) for point in given["curve"]}
    assert [curve[similarity] for similarity in (0.3, 0.5, 0.55, 0.7)] == [0.047494, 0.470051, 0.643985, 0.974781]
    assert round(given["rough_threshold"], 4) == 0.5493
    derived = command("plan", "lsh", "--threshold", "0.8", "--documents", "1e9").stdout
    assert "22 bands of 10 rows" in derived and "####" in derived and "1,000,000,000 documents" in derived


def test_a_trainer_stays_a_function_once_its_module_is_imported():
    code = "import corpusmill.train.ngram, corpusmill as cm; assert callable(cm.train.ngram)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
