"""The manual's examples run."""

import gzip
import re
from pathlib import Path

import pytest
from demo_crawl import article, crawl
from support import write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_recipe_and_the_python_examples():
    write("crawl/a.warc.gz", gzip.compress(b"".join(crawl())))
    write("news/a.jsonl", [{"content": article(100)}])
    write("recipe.yaml", blocks(ROOT / "docs/recipes.md", "yaml")[0])
    names = {"__name__": "__main__"}
    for page in PAGES:
        exec("\n".join(blocks(page, "python")), names)
    assert names["summary"].kept == 40


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
