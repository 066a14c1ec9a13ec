"""Defines the command `corpusmill ablate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from corpusmill.cli import experiments
from corpusmill.cli.options import AsJson
from corpusmill.errors import RecipeError


def ablate(
    outputs: Annotated[list[str], typer.Argument(help="The output folders of two or more finished runs.")],
    against: Annotated[
        list[str] | None,
        typer.Option("--eval", help="An evaluation set. May be repeated. [default: documents that every corpus kept]"),
    ] = None,
    text_field: Annotated[str, typer.Option(help="The field with the text in the --eval files.")] = "text",
    output: Annotated[Path, typer.Option("--output", "-o", help="The JSON file to write.")] = Path("ablation.json"),
    seeds: Annotated[int, typer.Option(min=2, help="How many models to train on each corpus.")] = 5,
    size: experiments.Size = None,
    proxy_tokens: experiments.ProxyTokens = None,
    device: experiments.Device = None,
    as_json: AsJson = False,
) -> None:
    """Compare corpora by training small proxy models on each."""
    from corpusmill.audit.published import Published
    from corpusmill.mixing.proxies.ablate import ablate

    if len(outputs) < 2 or len(set(outputs)) < len(outputs):
        raise RecipeError("name two or more output folders, each once: corpusmill ablate OUT_A OUT_B")
    corpora = list(map(Published, outputs))
    with experiments.bench(output, size, proxy_tokens, device) as bench:
        ablate(corpora, output, bench, against=against or (), field=text_field, seeds=range(seeds))
    experiments.show(output, as_json, _tables)


def _tables(record: dict[str, Any]) -> list[experiments.Rows]:
    leaks = [["leaks", f"of {record['evaluation_texts']:,} evaluation texts", "documents kept out of training"]]
    leaks += [[name, f"{found['texts']:,}", f"{found['documents']:,}"] for name, found in record["leaks"].items()]
    return [leaks, *experiments.comparison_tables(record)]
