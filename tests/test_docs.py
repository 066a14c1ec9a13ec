"""The manual's examples run, and its pages agree with the product."""

import gzip
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer
import yaml
from demo_crawl import article, crawl
from packing import zipped
from support import rows, write
from typer.testing import CliRunner

import corpusmill as cm
from corpusmill.cli import app
from corpusmill.recipe.load import load
from corpusmill.stages import BUILT_IN

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
# The commands of other pages need a reader's own data, a model or a cluster, so they are only parsed.
FOLLOWED = [
    ROOT / "README.md",
    *(
        DOCS / f"{name}.md"
        for name in ("own-stages", "extending", "migrating", "duplicates", "leaks", "mixing", "monthly")
    ),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, body) for language, body in found if not languages or language in languages]


def words(line):
    return shlex.split(re.sub(r"^(\w+=\S+ )+", "", line), comments=True)


def commands(page):
    return [words(line) for _, body in blocks(page, "sh") for line in body.splitlines()]


def type_in(line, monkeypatch):
    match words(line):
        case ["python", "examples/demo_crawl.py" as script, *arguments]:
            monkeypatch.setattr("sys.argv", [script, *arguments])
            runpy.run_path(str(ROOT / script), run_name="__main__")
        case ["corpusmill", *arguments, ">", file]:
            write(file, CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
        case ["corpusmill", *arguments]:
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert done.exit_code == ("# exits 1" in line), f"{line}\n{done.output}"


def follow(page, monkeypatch, *, with_commands):
    """As a reader would. A block whose first line is `# name.ext` is saved as that file."""
    names = {"__name__": "__main__"}
    for language, body in blocks(page):
        if saved := re.match(r"# (\w+\.\w+)\n", body):
            write(saved[1], body[saved.end() :])
        if language == "python":
            exec(body, names)
        if language == "sh" and with_commands:
            for line in body.splitlines():
                type_in(line, monkeypatch)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """What the pages take for granted: the first recipe of recipes.md, its input and its output."""
    folder = tmp_path_factory.mktemp("reader")
    write(folder / "crawl/a.warc.gz", gzip.compress(b"".join(crawl())))
    write(folder / "news/a.jsonl", [{"content": article(100)}])
    cm.run(write(folder / "recipe.yaml", blocks(DOCS / "recipes.md", "yaml")[0][1]))
    return folder


def test_the_quick_start(monkeypatch):
    follow(DOCS / "quickstart.md", monkeypatch, with_commands=True)
    assert len(rows("out/corpus/data/train")) == 40
    assert {row["language"] for row in rows("korean/corpus/data/train")} == {"ko"}
    assert list(Path("out/corpus/tokens/train").glob("*.bin"))


def test_the_korean_quick_start_gives_the_same_steps():
    def steps(page):
        return [re.sub(r" *#.*", "", body) for _, body in blocks(page)]

    assert steps(DOCS / "quickstart.ko.md") == steps(DOCS / "quickstart.md")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if (page in FOLLOWED or blocks(page, "python")) and "quickstart" not in page.name],
    ids=lambda page: page.name,
)
def test_examples_run(page, readers_files, monkeypatch):
    if any("--index" in command for command in commands(page)):
        pytest.importorskip("pydivsufsort")
    shutil.copytree(readers_files, ".", dirs_exist_ok=True)
    follow(page, monkeypatch, with_commands=page in FOLLOWED)


@each_page
def test_commands_and_their_options_exist(page):
    for arguments in (command[1:] for command in commands(page) if command[:1] == ["corpusmill"]):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("corpusmill", arguments[: arguments.index(">")] if ">" in arguments else arguments)


@each_page
def test_recipes_name_stages_and_options_that_exist(page):
    for _, body in blocks(page, "python"):  # A source may name a reader from the page.
        if saved := re.match(r"# (\w+\.py)\n", body):
            write(saved[1], body)
    for written in (yaml.safe_load(body) for _, body in blocks(page, "yaml")):
        recipe = {"stages": written} if isinstance(written, list) else written
        cm.Recipe(**{"sources": {"any": "any"}} | recipe | {"stages": ()})
        for entry in recipe.get("stages", ()):  # not built, as that would need their models
            ((name, options),) = entry.items() if isinstance(entry, dict) else [(entry, {})]
            assert ":" in name or set(options) <= set(BUILT_IN[name].model_fields)


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_stage_reference_is_current():
    is_current = (DOCS / "reference.md").read_text("utf-8") == CliRunner().invoke(app, "stages --markdown").stdout
    assert is_current, "Run: corpusmill stages --markdown > docs/reference.md"


def write_month(month, seeds):
    news = [f'{seed},"{article(seed, "ko")}"\n' for seed in seeds]
    write(f"data/news/{month}/기사.csv", "".join(["id,본문\n", *news]).encode("cp949"))
    for language in ("ko", "en"):
        write(f"data/{language}_web/{month}/a.jsonl", [article(1000 + seed, language) for seed in seeds])


def word_file(text):
    body = "".join(f"<p><r><t>{line}</t></r></p>" for line in text.splitlines())
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    return zipped({"word/document.xml": f'<document xmlns="{namespace}"><body>{body}</body></document>'})


def test_the_korean_and_english_example(monkeypatch):
    """Follows its README on invented text, with smaller budgets, and without the review and the search."""
    example = ROOT / "examples/korean_english"
    smaller = {"tokens: 4M": "tokens: 4000", "tokens: 400K": "tokens: 1000", "200K": "100", "share: 0.01": "share: 0.1"}
    for recipe in example.glob("*.yaml"):
        write(recipe.name, re.sub("|".join(smaller), lambda found: smaller[found[0]], recipe.read_text("utf-8")))
    for language in ("ko", "en"):
        write(f"data/{language}wiki/wiki_00", [article(seed, language) for seed in range(100, 140)])
        write(f"data/{language}_web/2026-06/crawl.warc.gz", gzip.compress(b"".join(crawl())))
    for k in range(3):
        write(f"data/documents/{k}.docx", word_file(article(200 + k, "ko")))
        write(
            f"data/papers/{k}.tex", f"\\documentclass{{article}}\\begin{{document}}{article(300 + k)}\\end{{document}}"
        )
        write(f"data/code/tool/{k}.py", "".join(f"def times_{k}{n}(x):\n    return x * {k}{n}\n" for n in range(30)))
    write("data/evals/quiz.jsonl", [{"question": article(100, "ko").split("\n")[0]}])
    write_month("2026-06", range(400, 430))
    build, next_month, both_months, _search = (body.splitlines() for _, body in blocks(example / "README.md", "sh"))

    def texts(output, split="*"):
        return {row["text"] for folder in Path(output).glob(f"corpus/data/{split}") for row in rows(folder)}

    for line in (line for line in build if not line.startswith("corpusmill review")):
        type_in(line, monkeypatch)
    june, june_validation, kept = texts("out"), texts("out", "validation"), rows("out/corpus/data/train")
    assert "benchmark_leak" in {row["reason"] for row in rows("out/audit/removed")}
    assert {row["source"] for row in kept} == set(load("recipe.yaml").sources)
    assert {row["source"] for row in kept if row["scores"]["rating"]} == {"news", "ko_web", "en_web"}
    assert {shard.parent.name for shard in Path("out/corpus/tokens/train").glob("*/*.bin")} == {"00-main", "01-anneal"}
    assert [item.item for item in cm.check("out", workers=1).items if item.status == "failed"] == ["review"]

    write_month("2026-07", range(420, 450))  # a third of it repeats June
    type_in(*next_month, monkeypatch)
    july = texts("out-2026-07")
    assert len(july) == 3 * 20 and not july & june
    assert list(Path("out-2026-07/corpus/tokens/train").glob("*.bin"))
    type_in(*both_months, monkeypatch)
    assert texts("out") == june | july and texts("out", "validation") >= june_validation
