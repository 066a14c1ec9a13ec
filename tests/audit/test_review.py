import csv
import http.client
import json
import re
import shutil
import signal
import stat
import subprocess
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from auditing import PHONE, SHARED, STAGES, finished, reviewing
from in_process import printed, result
from mock_llm import serving
from support import COMMAND, command, write

import corpusmill as cm
from corpusmill.audit.intervals import wilson
from corpusmill.audit.published import Published
from corpusmill.audit.review.export import export
from corpusmill.audit.review.figures import saved_figures
from corpusmill.audit.review.labels import Labels
from corpusmill.audit.review.sample import draw


def request(server, body=None, path=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request("POST" if body else "GET", path or server.secret_path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def label(output, reviewer, is_good, size=100):
    with reviewing(output, reviewer, size) as server:
        documents = server.session.documents
        posted = json.dumps({document.content: "good" if is_good(document) else "bad" for document in documents})
        assert request(server, posted)[0] == 200
        return documents


def test_the_sample_is_stratified_masked_and_only_grows(out):
    run = Published(out)
    sample = draw(run, 60)
    kinds = Counter(document.id[:2] if document.kept else document.stratum for document in sample)
    assert len(sample) == 60 and abs(kinds["en"] - kinds["ko"]) <= 3 and sum(not each.kept for each in sample) == 18
    assert kinds["decontaminate/benchmark_leak"] >= 1 and PHONE not in repr(sample)
    assert set(sample) < set(draw(run, 100))


def test_figures_follow_from_the_labels(out):
    sample = label(out, "first", lambda document: document.id.startswith("en"), 40)
    label(out, "second", lambda document: document.kept, 40)
    found, kept = saved_figures(Published(out)), [each for each in sample if each.kept]
    english = sum(each.id.startswith("en") for each in kept)
    bad = (len(kept) - english) / 2 / len(kept)
    assert (found.reviewed, found.reviewers, found.removed_but_good.share) == (40, 2, 0)
    assert (found.kept_but_bad.share, found.kept_but_bad.low) == pytest.approx((bad, wilson(bad, len(kept))[0]))
    metrics = pytest.importorskip("sklearn.metrics")
    kappa = metrics.cohen_kappa_score([each.id.startswith("en") for each in sample], [each.kept for each in sample])
    assert found.between_reviewers.kappa == pytest.approx(kappa)


def test_the_interval_is_wilsons():
    assert wilson(0.1, 100) == pytest.approx((0.0552, 0.1744), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_labels_are_private_hold_no_text_and_survive_a_rerun():
    out = finished()
    sample = label(out, "김/검수", lambda document: document.kept, 30)
    (file,) = (out / "state/review").iterdir()
    assert stat.S_IMODE((out / "state").stat().st_mode) == 0o700
    assert not any(document.text[:20] in file.read_text(encoding="utf-8") for document in sample)
    finished(shared=SHARED[:-1])
    assert saved_figures(Published(out)).reviewed == 30
    assert "of kept documents are bad" in (out / "audit/report.html").read_text(encoding="utf-8")


def test_agreement_with_the_judge(monkeypatch):
    pytest.importorskip("openai")
    with serving(monkeypatch) as model:
        model.respond = lambda call: f"Score: {4 if call.document.isascii() else 1}"
        out = finished(stages=[*STAGES, {"judge": model.options()}], shared=[])
    sample = label(out, "first", lambda document: True, 20)
    judged = [document for document in sample if not document.stratum.startswith("gopher")]
    found = saved_figures(Published(out)).with_judge
    assert (found.pairs, found.share) == (len(judged), sum(each.kept for each in judged) / len(judged))
    assert "Mean LLM judge score" in (out / "audit/report.html").read_text(encoding="utf-8")


def test_exports_hold_the_labels_and_no_formula(out):
    with pytest.raises(cm.RecipeError, match="no labels"):
        export(Published(out), {}, Path("labels.csv"))
    sample = label(out, "first", lambda document: document.kept, 200)
    assert command("review", out, "--export", "labels.csv").returncode == 0
    export(Published(out), Labels(Published(out)).current(), Path("labels.jsonl"))
    lines = [json.loads(line) for line in Path("labels.jsonl").read_bytes().splitlines()]
    assert {(row["text"], row["label"]) for row in lines} == {(d.text, "good" if d.kept else "bad") for d in sample}
    with open("labels.csv", encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells) and not any(cell[0] in "=+-@" for cell in cells)


def test_the_server_answers_only_its_own_page(out):
    with reviewing(out) as server:
        posted = json.dumps({server.session.documents[0].content: "bad"})
        assert server.server_address[0] == "127.0.0.1" and request(server)[0] == 200
        assert request(server, Host=f"other.example:{server.server_port}")[0] == 403
        assert request(server, posted, Origin="https://other.example")[0] == 403
        assert request(server, posted, Origin="null")[0] == 403
        assert request(server, path="/")[0] == request(server, posted, path="/../state")[0] == 404
        for wrong in ("{", "[]", '{"unknown": "bad"}', posted.replace('"bad"', '"ugly"')):
            assert request(server, wrong)[0] == 400
    assert not (out / "state").exists()


def test_the_command_prints_its_address_and_stops_with_its_figures(out):
    with subprocess.Popen([*COMMAND, "review", out, "--sample", "5"], stdout=subprocess.PIPE, text=True) as process:
        try:
            port, path = re.search(r"127\.0\.0\.1:(\d+)(\S+)", process.stdout.readline()).groups()
            connection = http.client.HTTPConnection("127.0.0.1", int(port))
            connection.request("POST", path, json.dumps({draw(Published(out), 5)[4].content: "bad"}))
            assert connection.getresponse().status == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert "Documents reviewed: 1." in process.stdout.read() and process.wait() == 0


def test_a_damaged_file_of_labels_is_named(out):
    write(out / "state/review/mine.json", "{")
    with pytest.raises(cm.CorpusmillError, match=r"mine\.json cannot be read"):
        cm.report(out)


def test_kappa_does_not_depend_on_the_order_of_the_names(out):
    raters = [lambda each: each.kept, lambda each: each.id.startswith("en"), lambda each: len(each.text) % 5 > 0]
    found = []
    for names in ("abc", "bca", "cba"):
        shutil.rmtree(out / "state", ignore_errors=True)
        for name, is_good in zip(names, raters, strict=True):
            sample = label(out, name, is_good, 40)
        found.append(saved_figures(Published(out)).between_reviewers.kappa)
    pairs = list(combinations([np.array(list(map(is_good, sample))) for is_good in raters], 2))
    agreed = np.mean([first == second for first, second in pairs])
    chance = np.mean([first[:, None] == second for first, second in pairs])
    assert found == pytest.approx([(agreed - chance) / (1 - chance)] * 3)


def test_a_reviewer_can_be_exported_alone(out):
    label(out, "kind", lambda document: True, 10)
    label(out, "strict", lambda document: False, 5)
    for name, expected in (("kind", ["good"] * 10), ("strict", ["bad"] * 5)):
        printed("review", out, "--export", "labels.jsonl", "--reviewer", name)
        assert [json.loads(line)["label"] for line in Path("labels.jsonl").read_bytes().splitlines()] == expected
        assert result("review", out, "--reviewer", name)["reviewed"] == len(expected)
    with pytest.raises(cm.RecipeError, match="Reviewers: kind, strict"):
        printed("review", out, "--export", "labels.jsonl", "--reviewer", "knid")


def test_an_export_replaces_only_an_earlier_export(out):
    label(out, "first", lambda document: True, 5)
    for name in ("labels.csv", "labels.csv", "labels.jsonl", "labels.jsonl"):
        printed("review", out, "--export", name)
    cm.run(cm.Recipe(sources={"s": "labels.jsonl"}), output="second", workers=1)
    label("second", "first", lambda document: False)
    for path in (write("in.jsonl", ["Some input."]), write("in.csv", "text\nSome input.\n"), Path("labels.jsonl")):
        before = path.read_bytes()
        with pytest.raises(cm.RecipeError, match="would overwrite other data"):
            printed("review", "second", "--export", path)
        assert path.read_bytes() == before
