"""corpusmill train classifier and ngram"""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

import typer

import corpusmill as cm

Output = Annotated[str, typer.Option("--output", "-o", help="The model's file.")]
TextField = Annotated[str, typer.Option(help="The field with the text.")]
SampleSize = Annotated[str, typer.Option(help="Of more text than this, an even sample is taken.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


def classifier(
    output: Output,
    inputs: Annotated[
        list[str] | None, typer.Argument(help="Records with a label or a score, or a run's output folder.")
    ] = None,
    good: Annotated[list[str] | None, typer.Option(help="Or: text like what you want. May be repeated.")] = None,
    random: Annotated[list[str] | None, typer.Option(help="With --good: text like what you will filter.")] = None,
    label_field: Annotated[str, typer.Option(help="The field or score with the label.")] = "label",
    positive: Annotated[str | None, typer.Option(help="Of labels that are names, the one to score high.")] = None,
    text_field: TextField = "text",
    sample: SampleSize = "100MB",
    as_json: AsJson = False,
) -> None:
    """Train a fast linear model (.npz) for `classifier`."""
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = cm.train.classifier(
            inputs or (), output, good=good or (), random=random or (), label_field=label_field, positive=positive,
            text_field=text_field, sample=sample, progress=bars,
        )  # fmt: skip
    if as_json:
        return print(json.dumps(asdict(report)))
    print(f"Trained on {report.trained_on:,} of {report.read:,} records: {_listed(report.labels)}.")
    if report.skipped:
        print(f"Left out {report.skipped:,} with no text or no label.")
    at_half = " (at a score of 0.5)" * ("auc" in report.held_out)
    print(f"Held out: {_listed(report.held_out)}{at_half}.")
    _print_use("classifier", output, report.languages)


def ngram(
    inputs: Annotated[list[str], typer.Argument(help="Good text of one language, or a run's output folder.")],
    output: Output,
    order: Annotated[int, typer.Option(help="The longest n-gram.")] = 5,
    text_field: TextField = "text",
    sample: SampleSize = "50MB",
    as_json: AsJson = False,
) -> None:
    """Train a Kneser-Ney language model (.arpa) for `perplexity`."""
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = cm.train.ngram(inputs, output, order=order, text_field=text_field, sample=sample, progress=bars)
    if as_json:
        return print(json.dumps(asdict(report)))
    print(f"Trained on {report.trained_on:,} of {report.read:,} documents: {sum(report.ngrams):,} n-grams.")
    if report.unreadable:
        print(f"Left out {report.unreadable:,} records with no text.")
    if report.held_out_perplexity:
        spread = ", ".join(f"{at}% below {value:,}" for at, value in report.held_out_perplexity.items())
        print(f"Perplexity of {report.held_out:,} documents held out: {spread}.")
    _print_use("perplexity", output, report.languages)


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {figure:,}" for name, figure in figures.items())


def _print_use(stage: str, output: str, languages: tuple[str, ...]) -> None:
    covered = ", ".join(languages) or "any language"
    print(f"Wrote {output}, which covers {covered}. Use it as {stage}: {{model: {output}}}")


COMMANDS: list[Callable[..., None]] = [classifier, ngram]
