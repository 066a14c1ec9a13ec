import csv
import json
from pathlib import Path

import pytest
from crawling import html, response
from support import Finished, write

import corpusmill as cm


def licensed(licences, **options):
    return cm.curate([{"text": "t", "license": licence} for licence in licences], [{"license": options}])


def test_licences_are_put_in_spdx_form():
    spelt = {
        "mit or apache-2.0": "MIT OR Apache-2.0",
        "Apache License, Version 2.0": "Apache-2.0",
        "GPL-2.0+ with classpath-exception-2.0": "GPL-2.0-or-later WITH Classpath-exception-2.0",
        "CC BY-SA 4.0": "CC-BY-SA-4.0",
        "http://creativecommons.org/licenses/by-nd-nc/2.0/kr/": "CC-BY-NC-ND-2.0-KR",
        "https://creativecommons.org/publicdomain/zero/1.0/": "CC0-1.0",
        "공공누리 제1유형": "LicenseRef-KOGL-1",
        "(MIT": "(MIT",
        "ask kim@a.example": "ask <EMAIL>",
    }
    found = licensed([*spelt, ["mit", "isc OR 0bsd"], None, {"a": 1}]).kept["license"].to_pylist()
    assert found == [*spelt.values(), "(ISC OR 0BSD) AND MIT", None, None]


@pytest.mark.parametrize(
    ("allow", "kept"),
    [
        ("mit", [0, 1]),
        (["MIT", "GPL-*"], [0, 1, 2]),
        (["permissive"], [0, 1, 3]),
        (["share-alike", "permissive"], [0, 1, 2, 3]),
        (["CC-BY-?.0"], [3]),
    ],
)
def test_allow_lists_follow_and_and_or(allow, kept):
    licences = ["MIT", "MIT OR GPL-3.0-only", "MIT AND GPL-3.0-only", "CC-BY-4.0", "CC-BY-NC-SA-4.0", "mine", None]
    result = licensed(licences, allow=allow)
    assert result.kept["license"].to_pylist() == [licences[k] for k in kept]
    assert set(result.removed["reason"].to_pylist()) == {"license_not_allowed"}


def test_a_misspelt_licence_is_refused():
    with pytest.raises(cm.RecipeError, match=r'Did you mean "Apache-2\.0"'):
        licensed(["MIT"], allow=["Apche-2.0"])


def test_conflicts_and_unknowns_depend_on_the_use():
    licences = ["CC-BY-NC-4.0", "CC-BY-ND-4.0", "CC-BY-NC-4.0 OR MIT", "CC-BY-SA-4.0", "BUSL-1.1", "mine", None]
    for use, conflicts in (("commercial", 2), ("research", 1)):
        reasons = licensed(licences, use=use, remove=["conflict", "unknown"]).removed["reason"].to_pylist()
        assert reasons == ["license_conflict"] * conflicts + ["license_unknown"] * 3
    result = licensed(licences)
    assert len(result.kept) == len(licences)
    assert "docs: CC-BY-NC-4.0 forbids commercial use (1 document)" in result.summary.reports["license"]["conflicts"]


def test_the_terms_of_the_model_that_wrote_it():
    models = ["gpt-4o", "HuggingFaceTB/SmolLM2-135M-Instruct", "Qwen3-8B", "our-model", None]
    path = write("a.jsonl", [{"text": "t", "model": model} for model in models])
    stages = [{"license": {"model_terms": {"Qwen3-8B": "Apache-2.0"}}}]
    report = Finished(path, stages, kind="synthetic", license="MIT").summary.reports["license"]
    assert ["gpt-4o" in line for line in report["conflicts"]] == [True]
    assert sorted("our-model" in line for line in report["unknown"]) == [False, True]
    assert json.loads(Path("out/audit/license.json").read_bytes())["chains"] == report["chains"]
    assert not Finished(path, stages, license="MIT").summary.reports["license"]["conflicts"]


def test_a_pages_own_link_and_the_attribution_file():
    deed = "https://creativecommons.org/licenses/{}/4.0/deed.ko".format
    ends = {
        f'<a rel="license" href="{deed("by")}">CC</a>': "CC-BY-4.0",
        f'<footer><p><a href="{deed("by-sa")}">Some rights reserved</a></footer>': "CC-BY-SA-4.0",
        f'<p>이 저작물은 <a href="{deed("by-nc")}">라이선스</a>에 따라 이용할 수 있습니다.': "CC-BY-NC-4.0",
        f'<figure><figcaption><a rel="license" href="{deed("by")}">CC</a></figure>': "ODC-By-1.0",
        f'<footer>Photo by Kim, <a href="{deed("by")}">CC BY</a></footer>': "ODC-By-1.0",
        f'<p>We argued about <a href="{deed("by")}">one licence</a>.': "ODC-By-1.0",
    }
    pages = [response(f"https://site{k}.example/", html(end=end, seed=k)) for k, end in enumerate(ends)]
    copy = response("https://copy.example/", html(end=next(iter(ends))))
    run = Finished(write("a.warc", b"".join([*pages, copy])), ["extract", "license", "exact_dedup"], license="odc-by")
    assert [row["license"] for row in run.kept] == list(ends.values())
    credits = csv.DictReader(Path("out/corpus/ATTRIBUTION.csv").read_text().splitlines())
    assert {row["credit"]: row["license"] for row in credits} == {
        f"site{k}.example": licence for k, licence in enumerate(ends.values())
    }


def test_a_field_of_ones_own():
    documents = [{"text": "t", "rights": {"id": "cc0"}, "license": "other"}]
    assert cm.curate(documents, [{"license": {"field": "rights.id"}}]).kept["license"].to_pylist() == ["CC0-1.0"]


def test_no_credit_opens_like_a_formula():
    Finished(write("a.jsonl", [{"text": "one", "repo_name": "＝1+1"}]), ["license"], license="MIT")
    (row,) = csv.DictReader(Path("out/corpus/ATTRIBUTION.csv").read_text(encoding="utf-8").splitlines())
    assert row["credit"] == "'＝1+1"
