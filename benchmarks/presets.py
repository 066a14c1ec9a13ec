"""Times each preset on a small and a large input: processor time, one worker, an empty cache."""

import random
import shutil
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

import msgspec
from public_data import rows, texts
from speed import ours

Make = Callable[[Path, int], None]


def shuffled(name: str, separator: str) -> Make:
    """Copies of a set, each with its paragraphs in another order between the same opening and end."""

    def make(folder: Path, copies: int) -> None:
        rng, records = random.Random(0), []
        for text in texts(f"text/{name}") * copies:
            parts = text.replace("\r\n", "\n").split(separator)
            middle = slice(len(parts) // 6, -len(parts) // 6)
            parts[middle] = rng.sample(parts[middle], len(parts[middle]))
            records.append({"text": separator.join(parts)})
        (folder / "a.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))

    return make


def conversations(folder: Path, copies: int) -> None:
    rng, turns = random.Random(0), [row["messages"] for name in ("en", "ko") for row in rows(f"text/{name}_dialogue")]
    records = [{"messages": first + rng.choice(turns)[:2]} for first in turns * copies]
    (folder / "a.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))


def dump(folder: Path, articles: int) -> None:
    """Real articles with markup put back: a link every eighth word, and a reference a paragraph."""

    def marked_up(text: str) -> str:
        words = (
            f"[[{word}|{word}]]" if k % 8 == 0 and word.isalpha() else word for k, word in enumerate(text.split(" "))
        )
        body = " ".join(words).replace(".\n", ".<ref>{{cite web|url=https://a.example|title=A title}}</ref>\n")
        return f"{{{{Infobox|name={{{{lang|en|A}}}}|size=1}}}}\n'''{body}\n== References ==\n{{{{reflist}}}}"

    chosen = texts("text/en_wikipedia")[:articles] + texts("text/ko_wikipedia")[:articles]
    pages = (
        f"<page><title>T</title><ns>0</ns><revision><text>{escape(marked_up(text))}</text></revision></page>"
        for text in chosen
    )
    (folder / "a.xml").write_text(f"<mediawiki>{''.join(pages)}</mediawiki>", encoding="utf-8")


def standard_library(folder: Path, whole: int) -> None:
    root = Path(sysconfig.get_path("stdlib"))
    for file in root.rglob("*.py") if whole else root.glob("*.py"):
        if "site-packages" not in file.parts:
            (folder / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / file.relative_to(root))


INPUTS: list[tuple[str, Make, int, int]] = [
    ("books", shuffled("en_gutenberg", "\n\n"), 1, 20),
    ("code", standard_library, 0, 1),
    ("papers", shuffled("en_latex", "\n\n"), 1, 100),
    ("wiki", dump, 500, 20_000),
    ("dialogue", conversations, 1, 10),
    ("synthetic", shuffled("ko_news", "\n"), 1, 10),
]

if __name__ == "__main__":
    for preset, make, *sizes in INPUTS:
        for size in sizes:
            with tempfile.TemporaryDirectory() as name:
                make(Path(name), size)
                megabytes = sum(file.stat().st_size for file in Path(name).rglob("*") if file.is_file()) / 1e6
                print(f"{preset} on {megabytes:.1f} MB: {megabytes / ours(preset, Path(name)):.1f} MB/s", flush=True)
