"""Notebooks, and source files that Pygments does not list."""

import json

import pytest
from support import Finished, rows, write

import corpusmill as cm

PICTURE = "iVBORw0KGgo" * 40
CELLS = [
    {"cell_type": "markdown", "source": ["# 합계\n", "\n", f"더한다. ![plot](data:image/png;base64,{PICTURE})"]},
    {"cell_type": "code", "source": "x <- 1\r\nx + 1", "outputs": [{"output_type": "stream", "text": ["[1] 2\n"]}]},
    {"cell_type": "code", "source": [], "outputs": []},
    {"cell_type": "code", "source": "plot(x)", "outputs": [{"data": {"image/png": PICTURE, "text/plain": "a plot"}}]},
    {"cell_type": "code", "source": "1:99", "outputs": [{"output_type": "stream", "text": ["1\n"] * 99}]},
]
NOTEBOOK = json.dumps({"cells": CELLS, "metadata": {"kernelspec": {"language": "R"}}}, ensure_ascii=False)
TEXT = "# 합계\n\n더한다.\n\n```r\nx <- 1\nx + 1\n```\n\n```output\n[1] 2\n```\n\n```r\nplot(x)\n```\n\n```r\n1:99\n```"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_notebook_becomes_markdown(encoding):
    assert Finished(write("a.ipynb", NOTEBOOK.encode(encoding))).texts == [TEXT]


def test_a_cell_that_only_opens_colab_is_left_out():
    button = '<a href="https://colab.research.google.com/github/a/b.ipynb"><img src="badge.svg"/>Open</a>'
    sources = [
        f"<table><td>{button}</td></table>",
        "[![Binder](b.svg)](https://mybinder.org/v2)",
        f"Use a GPU: {button}",
    ]
    path = write("a.ipynb", json.dumps({"cells": [{"cell_type": "markdown", "source": each} for each in sources]}))
    assert Finished(path).texts == sources[2:]


def test_format_3():
    cells = [{"cell_type": "heading", "level": 2, "source": ["Sum"]}, {"cell_type": "code", "input": ["1 + 1"]}]
    path = write("a.ipynb", json.dumps({"worksheets": [{"cells": cells}]}))
    assert Finished(path).texts == ["## Sum\n\n```python\n1 + 1\n```"]


def test_the_code_preset_keeps_notebooks_and_newer_languages():
    files = {"a.ipynb": NOTEBOOK, "b.svelte": "<p>{count}</p>", "c.glsl": "void main() {}", "Dockerfile.dev": "FROM x"}
    files |= {"empty.ipynb": '{"cells": []}', "cut.ipynb": NOTEBOOK[:99], "list.ipynb": "[]", "z.unknown": "words"}
    for name, content in files.items():
        write(f"tree/{name}", content)
    cm.run("code", "tree", output="out", workers=1)
    kept = {json.loads(row["metadata"])["programming_language"]: row["text"] for row in rows("out/corpus/data/train")}
    assert kept.keys() == {"Jupyter Notebook", "Svelte", "GLSL", "Docker"} and kept["Jupyter Notebook"] == TEXT
    assert [row["reason"] for row in rows("out/audit/removed")] == ["bad_json", "empty", "bad_record", "not_code"]


def test_a_notebook_in_a_table_of_code_becomes_markdown():
    files = [{"content": NOTEBOOK, "lang": "Jupyter Notebook"}, {"content": NOTEBOOK[:99], "path": "cut.ipynb"}]
    cm.run("code", write("stack.jsonl", files), output="out", workers=1)
    assert [row["text"] for row in rows("out/corpus/data/train")] == [TEXT]
    assert [row["reason"] for row in rows("out/audit/removed")] == ["data_file"]
