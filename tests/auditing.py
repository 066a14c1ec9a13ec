"""A small corpus with something of everything, for the tests of the commands that look into a run."""

import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import yaml
from demo_crawl import article
from support import write

import corpusmill as cm
from corpusmill.audit.published import Published
from corpusmill.audit.review.server import ReviewServer

MARKUP = "</script></div><img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>\x1b[31m"
PHONE, EMAIL = "010-0000-1234", "kim@mail.example"
QUESTION = "A ferry carries forty sailors and nine goats across the bay twice a day, so how many goats cross in a week?"
STAGES = ["normalize", "language", "gopher_quality", "pii"]
SHARED = [{"decontaminate": {"against": ["quiz.jsonl"]}}, "exact_dedup", "minhash", {"holdout": {"share": 0.1}}]


def records():
    found = [
        {"id": f"{language}{k}", "url": f"https://{language}.example/{k}", "text": article(k, language, 4 + k % 5), "date": f"2024-0{1 + k % 9}-01"}
        for language in ("en", "ko")
        for k in range(70)
    ]  # fmt: skip
    found += [
        {
            "id": f"short{k}",
            "url": f"https://thin.example/{k}?mail={EMAIL}",
            "text": f"Call {PHONE} about the item {k}.",
        }
        for k in range(20)
    ]
    return [
        *found,
        {"id": "contact", "text": f"{article(100)}\n\nWrite to {EMAIL} with the corrections."},
        {"id": "copy", "text": article(0, "en", 4)},
        {"id": "near", "text": article(4, "en", 8).replace(" in 1", " in the year 1", 1)},
        {"id": "leak", "text": f"{article(101)}\n\n{QUESTION}"},
        {"id": f"kept{MARKUP}", "url": f"https://en.example/{MARKUP}", "text": f"=1+1 {article(102, 'en', 8)}"},
        {"id": f"gone{MARKUP}", "url": f"javascript:{MARKUP}", "text": f"{MARKUP} {article(103)} {QUESTION}"},
    ]


def written_recipe(folder=Path(), stages=STAGES, shared=SHARED, source="news", **more):
    write(folder / "in" / "<b>news.jsonl", records())
    write(folder / "quiz.jsonl", [{"question": QUESTION}])
    sources = {source: {"path": "in", "license": "CC-BY-4.0", "stages": stages}}
    recipe = {"output": "out", "sources": sources, "stages": shared, "budget": {"parameters": 1000}} | more
    return write(folder / "recipe.yaml", yaml.safe_dump(recipe))


def finished(folder=Path(), *, keep_work=False, **changes):
    cm.run(written_recipe(folder, **changes), workers=1)
    if not keep_work:
        shutil.rmtree(folder / "out" / "work")
    return folder / "out"


@contextmanager
def reviewing(output, reviewer="first", size=100):
    with ReviewServer(Published(output), reviewer, size) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
