"""Inputs from web servers, from a hub, and from lists of paths."""

import gzip
import io
import itertools
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from demo_crawl import article, crawl
from servers import Files, Hub, serving
from support import Finished, command, eventually, files, jsonl, rows, write

import corpusmill as cm

TEXTS = [article(seed, ["en", "ko"][seed % 2]) for seed in range(40)]
CRAWL = "crawl-data/CC-MAIN-2026-01"


def parquet(texts):
    pq.write_table(pa.table({"text": texts}), content := io.BytesIO(), row_group_size=7)
    return content.getvalue()


CONTENT = {"a.jsonl.gz": gzip.compress(jsonl(TEXTS[:20])), "b 한글.parquet": parquet(TEXTS[20:])}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("corpusmill.formats.downloads._FIRST_RANGE", 2000)
    monkeypatch.setattr("corpusmill.formats.remote.RETRY_INTERVAL", 0.01)
    with serving(Files, files=dict(CONTENT)) as started:
        yield started


def urls(server):
    return [f"{server.url}/{name}" for name in CONTENT]


@pytest.mark.parametrize("ranges", [True, False])
def test_failures_are_retried_and_no_short_read_passes_for_the_whole(server, ranges):
    Finished([write(f"in/{name}", content) for name, content in CONTENT.items()], output="local")
    faults = itertools.cycle([503, "cut", None, None, None, "short", None, "drop", None, None, None])
    server.ranges, server.fault = ranges, lambda *_: next(faults)
    run = Finished(urls(server))
    assert run.texts == TEXTS and not run.summary.damaged
    assert files("out/corpus/data") == files("local/corpus/data")


def test_a_changed_url_is_read_again(server):
    Finished(urls(server))
    server.files["a.jsonl.gz"] = gzip.compress(jsonl(["new"]))
    assert Finished(urls(server)).texts == ["new", *TEXTS[20:]]


def test_a_server_that_stays_down_is_an_error_and_never_damage(server, monkeypatch):
    monkeypatch.setattr("corpusmill.formats.remote.PATIENCE", 0.2)
    monkeypatch.setattr("corpusmill.formats.inputs._check_fields", lambda *_: None)
    monkeypatch.setattr("corpusmill.formats.inputs.found_fields", lambda *_: ())
    server.fault = lambda method, _: 503 if len(server.requests) > 3 and method == "GET" else None
    with pytest.raises(cm.CorpusmillError, match="answered 503"):
        Finished(urls(server)[1])
    assert not Path("out/corpus").exists()


def test_a_url_that_changes_during_the_run_is_refused(server):
    meddles = cm.filter(lambda text: server.files.update({"a.jsonl.gz": gzip.compress(jsonl(["new"]))}) or True)
    with pytest.raises(cm.CorpusmillError, match="changed during the run"):
        Finished(urls(server), [meddles])


@pytest.mark.parametrize("status", [None, 403, 404, 503, "drop"])
def test_credentials_appear_nowhere(server, status, monkeypatch, caplog):
    monkeypatch.setattr("corpusmill.formats.remote.PATIENCE", 0)
    monkeypatch.setattr("corpusmill.formats.remote._FIRST_PATIENCE", 0)
    server.fault = lambda *_: status
    try:
        said = repr(Finished(server.url.replace("//", "//me:hunter2@") + "/a.jsonl.gz?key=a/hunter2%2F").summary)
    except cm.RecipeError as error:
        said = str(error)
        assert status and f"{server.url}/a.jsonl.gz" in said
    assert server.requests[0][1] == "/a.jsonl.gz?key=a/hunter2%2F"  # a signature must arrive as written
    assert b"hunter2" not in b"".join([said.encode(), caplog.text.encode(), *files("out").values()])


def test_two_urls_that_differ_only_in_their_queries_are_refused(server):
    with pytest.raises(cm.RecipeError, match="two URLs"):
        Finished([f"{server.url}/a.jsonl.gz?part={k}" for k in (1, 2)])


@pytest.mark.parametrize("listed", ["on the server", "downloaded", "in a mirror"])
def test_common_crawls_lists_of_paths(server, listed, monkeypatch):
    monkeypatch.setattr("corpusmill.formats.path_lists.COMMON_CRAWL", f"{server.url}/")
    crawl = {f"{CRAWL}/segments/{k}/{k}.jsonl": jsonl([text]) for k, text in enumerate(TEXTS[:3])}
    crawl[path := f"{CRAWL}/warc.paths.gz"] = gzip.compress("".join(f"{name}\r\n" for name in crawl).encode())
    if listed == "in a mirror":
        source = [write(f"mirror/{name}", content) for name, content in crawl.items()][-1]
    else:
        server.files = crawl
        source = f"{server.url}/{path}" if listed == "on the server" else write("warc.paths.gz", crawl[path])
    run = Finished(source)
    assert run.texts == TEXTS[:3] and run.kept[0]["origin"] == "s/0.jsonl#1"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has none"),
        (gzip.compress(b"a\n" * 99)[:-9], "cut short"),
        (b"gone.jsonl", "no file matches"),
        (b"file:///a.jsonl", "To trust it"),
    ],
)
def test_a_bad_list_of_paths_is_refused(server, content, message):
    server.files["warc.paths.gz"] = content
    with pytest.raises(cm.RecipeError, match=message):
        Finished(f"{server.url}/warc.paths.gz")


def test_https_is_read_only_from_a_trusted_server(monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem"
    made = subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], capture_output=True, check=True)
    write("both.pem", made.stdout + Path("key.pem").read_bytes())
    with serving(Files, files=CONTENT, certificate="both.pem") as server:
        write("r.yaml", json.dumps({"sources": {"s": {"path": urls(server)}}}))
        with pytest.raises(cm.RecipeError, match="certificate"):
            cm.run("r.yaml", output="out")
        monkeypatch.setenv("SSL_CERT_FILE", "both.pem")
        assert command("run", "r.yaml", "-o", "out").returncode == 0
    assert [row["text"] for row in rows("out/corpus/data/train")] == TEXTS


def test_a_data_set_on_the_hub(monkeypatch):
    """The hub allows 500 calls of its API in five minutes, and serves the files from another host."""
    content = {f"data/{name}": content for name, content in CONTENT.items()}
    content |= {f"dumps/{k:02}/part.jsonl": jsonl([text]) for k, text in enumerate(TEXTS)}
    quota = iter([(429, {"RateLimit": '"resolvers";r=0;t=1'})])
    with serving(Files, files=content) as cdn, serving(Hub, files=content, cdn=cdn.url) as hub:
        hub.fault = lambda _, path: next(quota, None) if "/resolve/" in path else None
        for name, value in {"HF_ENDPOINT": hub.url, "HF_HOME": "hub", "HF_HUB_OFFLINE": "0", "HF_TOKEN": "t0"}.items():
            monkeypatch.setenv(name, value)
        sources = {"all": "hf://datasets/org/set/data", "some": "hf://datasets/org/set/data/*.parquet"}
        sources["dumps"] = {"path": [f"hf://datasets/org/set/dumps/{k:02}" for k in range(40)]}
        finished = command("run", write("r.yaml", json.dumps({"sources": sources})), "-o", "out")
        assert finished.returncode == 0, finished.stderr
    assert [row["text"] for row in rows("out/corpus/data/train")] == TEXTS + TEXTS[20:] + TEXTS
    assert sum(path.startswith("/api/") for _, path in hub.requests) <= 20
    downloads = [headers for (_, path), headers in zip(hub.requests, hub.headers, strict=True) if "/resolve/" in path]
    assert {headers.get("Authorization") for headers in downloads} == {"Bearer t0"} and "t0" not in str(cdn.headers)


def list_a_crawl(server, count):
    """Serve archives of one record each, and return the URL of their list."""
    for k in range(count):
        text = f"Page {k} of the crawl.".encode()
        fields = f"WARC-Type: conversion\r\nWARC-Target-URI: http://a.example/{k}\r\nContent-Length: {len(text)}"
        record = b"WARC/1.0\r\n%s\r\n\r\n%s\r\n\r\n" % (fields.encode(), text)
        server.files[f"{CRAWL}/segments/1/wet/{k:04}.warc.wet.gz"] = gzip.compress(record)
    names = [name for name in server.files if name.startswith(CRAWL)]
    server.files[f"{CRAWL}/wet.paths.gz"] = gzip.compress("\n".join(names).encode())
    return f"{server.url}/{CRAWL}/wet.paths.gz"


def test_a_throttled_crawl_is_read_whole_with_one_request_a_file(server, monkeypatch):
    monkeypatch.setattr("corpusmill.formats.files.COMMON_CRAWL", f"{server.url}/")
    source, refusals = list_a_crawl(server, 1000), iter([403, 503] * 10)
    server.fault = lambda *_: next(refusals, None) if len(server.requests) in (1, *range(500, 600)) else None
    assert Finished(source).texts == [f"Page {k} of the crawl." for k in range(1000)]
    assert len(server.requests) == 1000 + 20 + 3
    assert all(headers["User-Agent"].startswith("corpusmill/") for headers in server.headers)
    listed = json.loads(Path("out/corpus/manifest.json").read_text())["inputs"]
    assert [file["bytes"] for file in listed] == [len(server.files[name]) for name in server.files if ".warc." in name]
    server.requests.clear()
    assert len(Finished(source).kept) == 1000 and len(server.requests) == 3


@pytest.mark.parametrize("stages", [[], [{"erase": {"urls": "http://a.example/0"}}]])
def test_an_archive_that_is_replaced_in_a_mirror_is_read_again(server, stages, monkeypatch):
    monkeypatch.setattr("corpusmill.engine.phases.reading.TINY_FILE", 0)
    source, name = list_a_crawl(server, 5), f"{CRAWL}/segments/1/wet/0003.warc.wet.gz"
    Finished(source, stages)
    assert len(server.requests) == 5 + 3
    server.requests.clear()
    server.files[name] = gzip.compress(gzip.decompress(server.files[name]).replace(b"Page 3", b"Page 9"))
    assert "Page 9 of the crawl." in Finished(source, stages).texts
    fetched = {path[-16:-12] for method, path in server.requests if method == "GET" and ".warc." in path}
    assert fetched == ({"0000", "0003"} if stages else {"0003"})  # an erased document is not in the cache
    Finished(source, stages, output="fresh")
    assert files("out/corpus/data") == files("fresh/corpus/data")
    del server.files[name]
    assert "not there" in str(Finished(source, stages).summary.damaged)


def test_an_archive_that_is_missing_from_a_crawl_is_reported(server):
    source = list_a_crawl(server, 3)
    del server.files[f"{CRAWL}/segments/1/wet/0001.warc.wet.gz"]
    run = Finished(source)
    assert len(run.kept) == 2 and "not there" in str(run.summary.damaged)


def test_all_processes_back_off_together_and_as_long_as_they_are_told(server):
    def fault(method, path):
        times.append(time.time())
        return (503, {"Retry-After": "2"}) if len(times) == 1 else 403 if len(times) < 4 else None

    def read():
        code = "from corpusmill.formats.downloads import open_remote; open_remote(input(), 0).read()"
        return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, text=True)

    times, server.fault, readers = [], fault, [read() for _ in range(3)]
    for reader in readers:
        print(urls(server)[0], file=reader.stdin, flush=True)
        eventually(lambda: times)
        time.sleep(0.5)  # for the first to note the refusal
    assert [reader.communicate() and reader.returncode for reader in readers] == [0] * 3
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert len(times) == 6 and gaps[0] >= 2 and min(gaps[1:3]) >= 1


def test_a_download_that_keeps_breaking_goes_on_where_it_broke(server):
    server.files["big.warc.gz"] = content = gzip.compress(b"".join(crawl()), 0)
    Finished(write("big.warc.gz", content), output="local")
    server.fault = lambda method, _: "cut" if method == "GET" and len(server.requests) < 6 else None
    Finished(f"{server.url}/big.warc.gz")
    assert files("out/corpus/data") == files("local/corpus/data")
    starts = [int(headers["Range"][6:].partition("-")[0]) for headers in server.headers if "Range" in headers]
    assert len(starts) == 4 and starts == sorted(set(starts)) and starts[0] == len(content) // 2


def test_two_versions_of_a_file_are_never_joined(server):
    def fault(method, path):
        if "Range" in server.headers[-1]:
            server.files["a.txt"] = b"b" * 100
        return "cut" if method == "GET" and len(server.requests) == 2 else None

    server.files["a.txt"], server.fault = b"a" * 100, fault
    with pytest.raises(cm.CorpusmillError, match="changed during the run"):
        Finished(f"{server.url}/a.txt")
