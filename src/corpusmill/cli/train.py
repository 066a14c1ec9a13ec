"""corpusmill train"""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from corpusmill.cli import train_scorers, train_tokenizer

train = typer.Typer(no_args_is_help=True, help="Train a model that a stage runs.", rich_markup_mode=None)
for command in (*train_scorers.COMMANDS, *train_tokenizer.COMMANDS):
    train.command()(command)


@train.command()
def extractor(
    inputs: Annotated[list[str], typer.Argument(help="Records with a page and its main text, or bare pages.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The model's file.")],
    html_field: Annotated[str, typer.Option(help="The field with the page.")] = "html",
    text_field: Annotated[str, typer.Option(help="The field with its main text.")] = "text",
    folds: Annotated[int, typer.Option(help="Also cross-validate by site, in so many folds.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Train a model for `extract`."""
    from corpusmill import train as trainers
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = trainers.extractor(
            inputs, output, html_field=html_field, text_field=text_field, folds=folds, progress=bars
        )
    if as_json:
        return print(json.dumps(asdict(report)))
    print(f"Trained on {report.with_gold:,} pages with gold text and {report.taught:,} without.")
    print(f"Left out {report.left_out:,} whose gold text is empty, or on which the teachers disagreed.")
    if report.held_out_f1 is not None:
        print(f"Word F1 on sites held out: {report.held_out_f1:.3f}")
    print(f"Wrote {output}. Use it as extract: {{model: {output}}}")
