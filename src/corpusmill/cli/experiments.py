"""Holds what `mix` and `ablate` share: the options of proxy models, and the printing of a result file."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corpusmill.cli.options import amount
from corpusmill.cli.printing import print_json, say, warn
from corpusmill.errors import CorpusmillError, RecipeError

if TYPE_CHECKING:
    from corpusmill.mixing.proxies.domains import Domains
    from corpusmill.mixing.proxies.sweep import Bench

Size = Annotated[
    str | None,
    typer.Option(help="The parameters of each proxy model, from 250K to 280M. [default: 250K on a CPU, 10M on a GPU]"),
]
ProxyTokens = Annotated[
    str | None,
    typer.Option(help="The training tokens of each proxy model. [default: 20 per parameter; 400K for size 250K]"),
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. [default: a GPU if there is one]")]
Rows = list[list[str]]

_VERDICTS = {"better": "significantly better", "worse": "significantly worse", "noise": "the difference is noise"}


@contextmanager
def bench(result: Path, size: str | None, tokens: str | None, device: str | None) -> Iterator["Bench"]:
    from corpusmill.cli.display import resumable
    from corpusmill.mixing.proxies.sweep import open_bench

    with resumable() as bars, open_bench(result, size, amount("--proxy-tokens", tokens), device, bars) as opened:
        yield opened


@contextmanager
def domains(
    path: str, result: Path, size: str | None, tokens: str | None, device: str | None
) -> Iterator[tuple["Domains", int]]:
    """Bring a recipe's documents up to date, and yield their domains and the recipe's seed."""
    from corpusmill import api
    from corpusmill.audit.published import Published
    from corpusmill.engine.run import Output
    from corpusmill.mixing.proxies.domains import prepare
    from corpusmill.recipe.load import load

    recipe = load(path)
    with bench(result, size, tokens, device) as opened:
        output = str(Output(str(recipe.output), recipe.folder).folder if recipe.output else opened.folder / "out")
        if _holds_tokens(output, recipe.resolved()):
            warn(f"{output} has token shards, so the recipe is not run again. Its present documents are used.")
        else:
            documents_only = recipe.model_copy(update={"tokenize": None, "mix": None})
            for file, cause in api.run(documents_only, output=output, progress=opened.progress).damaged.items():
                warn(f"{file} is damaged: {cause}. Its intact records are used.")
        yield prepare(recipe, Published(output), opened), recipe.seed


def _holds_tokens(output: str, resolved: dict[str, Any]) -> bool:
    """Return whether the output has token shards. A trainer may be reading those, so no run may replace them."""
    from corpusmill.audit.published import Published

    try:
        manifest = Published(output).manifest
    except CorpusmillError:
        return False
    if "tokens" not in manifest:
        return False
    if any(manifest["recipe"][part] != json.loads(json.dumps(resolved[part])) for part in ("sources", "stages")):
        raise RecipeError(
            f"{output} holds tokens made with other sources or stages, which would be lost. "
            "Run the recipe first, or give it another `output`."
        )
    return True


def show(result: Path, as_json: bool, tables: Callable[[dict[str, Any]], list[Rows]]) -> None:
    from corpusmill.cli.display import print_table

    record = json.loads(result.read_bytes())
    if as_json:
        print_json(record)
    else:
        for rows in tables(record):
            print_table(rows)
        if proxy := record.get("proxy"):
            sizes = "Each proxy has {parameters:,} parameters, and trained on {tokens:,} tokens.".format(**proxy)
            say(f"{sizes} Tokenizer: {proxy['tokenizer']}.")
        plot = f" and {result.with_suffix('.svg')}" if proxy else ""
        say(f"Wrote {result}{plot}." + f" Use it as mix: {{weights: {result}}}" * ("weights" in record))
    for note in record["notes"]:
        warn(note)


def comparison_tables(record: dict[str, Any]) -> list[Rows]:
    results = record["results"]
    losses = [["bits per byte", *results]]
    for name in next(iter(results.values()))["by_set"]:
        losses.append([name, *(f"{result['by_set'][name]:.4f}" for result in results.values())])
    losses.append(["the target", *(f"{result['loss']:.4f}" for result in results.values())])
    differences = [["", "difference", "95% interval", ""]]
    for each in record["differences"]:
        interval = "{:+.4f} to {:+.4f}".format(*each["interval"])
        pair = f"{each['name']} against {each['against']}"
        differences.append([pair, f"{each['difference']:+.4f}", interval, _VERDICTS[each["verdict"]]])
    return [losses, differences]
