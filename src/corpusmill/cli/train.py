"""Defines the commands under `corpusmill train`."""

from typing import Annotated

import typer

import corpusmill as cm
from corpusmill.cli.options import AsJson
from corpusmill.cli.printing import print_json, say

train = typer.Typer(no_args_is_help=True, help="Train a tokenizer, or a model for a stage.", rich_markup_mode=None)

Output = Annotated[str, typer.Option("--output", "-o", help="The model file to write.")]
TextField = Annotated[str, typer.Option(help="The field with the text.")]
SampleSize = Annotated[str, typer.Option(help="The most text to train on. Larger input is sampled evenly.")]
_LANGUAGES_SHOWN = 20


@train.command()
def classifier(
    output: Output,
    inputs: Annotated[
        list[str] | None, typer.Argument(help="Records with a label or a score, or a run's output folder.")
    ] = None,
    good: Annotated[
        list[str] | None, typer.Option(help="In place of labels: examples of good text. May be repeated.")
    ] = None,
    random: Annotated[
        list[str] | None, typer.Option(help="With --good: a random sample of the text that you will filter.")
    ] = None,
    label_field: Annotated[str, typer.Option(help="The field or score with the label.")] = "label",
    positive: Annotated[
        str | None, typer.Option(help="If the labels are class names: the class that should score high.")
    ] = None,
    text_field: TextField = "text",
    sample: SampleSize = "100MB",
    as_json: AsJson = False,
) -> None:
    """Train a linear model (.npz) for the `classifier` stage."""
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = cm.train.classifier(
            inputs or (), output, good=good or (), random=random or (), label_field=label_field, positive=positive,
            text_field=text_field, sample=sample, progress=bars,
        )  # fmt: skip
    if as_json:
        return print_json(report)
    say(f"Trained on {report.trained_on:,} of {report.read:,} records: {_listed(report.labels)}.")
    if report.skipped:
        say(f"Left out {report.skipped:,} with no text or no label.")
    at_half = " (at a score of 0.5)" * ("auc" in report.held_out)
    say(f"Held out: {_listed(report.held_out)}{at_half}.")
    if report.sources_left_out:
        say(f"With whole sources held out, a better guide to new text: {_listed(report.sources_left_out)}.")
    for warning in report.warnings:
        say(f"Warning: {warning}")
    _print_use("classifier", output, report.languages)


@train.command()
def rating(
    inputs: Annotated[list[str], typer.Argument(help="Records rated from 0 to 5, or a run's output folder.")],
    output: Output,
    label_field: Annotated[str, typer.Option(help="The field or score with the rating.")] = "label",
    base: Annotated[str | None, typer.Option(help="The model to adapt. By default, the one in the package.")] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            help="Well-written text. With it, a new model is trained in place of adapting --base. May be repeated."
        ),
    ] = None,
    text_field: TextField = "text",
    sample: SampleSize = "200MB",
    as_json: AsJson = False,
) -> None:
    """Adapt the `rating` stage's model (.npz) to your labels."""
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = cm.train.rating(
            inputs, output, label_field=label_field, text_field=text_field, base=base, reference=reference or (),
            sample=sample, progress=bars,
        )  # fmt: skip
    if as_json:
        return print_json(report)
    for each in report.raters:
        held_out = f" Held out: {_listed(each.held_out)}." * bool(each.held_out)
        before = f" Before: {_listed(each.before)}." * bool(each.before)
        say(f"Trained {', '.join(each.languages)} on {each.examples:,} records.{held_out}{before}")
    if report.skipped:
        say(f"Left out {report.skipped:,} with no text, no label, or too few others in their language.")
    say(f"Wrote {output}. Use it as rating: {{model: {output}}}")


@train.command()
def ngram(
    inputs: Annotated[list[str], typer.Argument(help="Good text of one language, or a run's output folder.")],
    output: Output,
    order: Annotated[int, typer.Option(help="The longest n-gram.")] = 5,
    text_field: TextField = "text",
    sample: SampleSize = "50MB",
    as_json: AsJson = False,
) -> None:
    """Train a Kneser-Ney model (.arpa) for the `perplexity` stage."""
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = cm.train.ngram(inputs, output, order=order, text_field=text_field, sample=sample, progress=bars)
    if as_json:
        return print_json(report)
    say(f"Trained on {report.trained_on:,} of {report.read:,} documents: {sum(report.ngrams):,} n-grams.")
    if report.unreadable:
        say(f"Left out {report.unreadable:,} records with no text.")
    if report.held_out_perplexity:
        spread = ", ".join(f"{at}% below {value:,}" for at, value in report.held_out_perplexity.items())
        say(f"Perplexity of {report.held_out:,} documents held out: {spread}.")
    _print_use("perplexity", output, report.languages)


@train.command()
def tokenizer(
    inputs: Annotated[list[str], typer.Argument(help="Files of text, or the output folder of a run.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The tokenizer's .json file to write.")],
    vocab_size: Annotated[
        int, typer.Option(help="The vocabulary size. Up to 65499, ids take 16 bits in every binary format.")
    ] = 32768,
    compare: Annotated[
        str | None, typer.Option(help="Another tokenizer to compare with: a name on the Hugging Face hub, or a file.")
    ] = None,
    text_field: TextField = "text",
    sample: SampleSize = "50MB",
    as_json: AsJson = False,
) -> None:
    """Train a byte-level BPE tokenizer."""
    from corpusmill.cli.display import Bars, print_table

    with Bars() as bars:
        report = cm.train.tokenizer(
            inputs, output, vocab_size=vocab_size, compare=compare, text_field=text_field, sample=sample, progress=bars
        )
    if as_json:
        return print_json(report)
    rows = [["held out", "documents", "bytes", "bytes per token", *filter(None, [compare])]]
    for code, each in list(report.languages.items())[:_LANGUAGES_SHOWN]:
        rates = filter(None, [each.bytes_per_token, each.compared_bytes_per_token])
        rows.append([code, f"{each.documents:,}", f"{each.bytes:,}", *(f"{rate:.2f}" for rate in rates)])
    print_table(rows)
    unreadable = f"; {report.unreadable:,} more could not be read" * bool(report.unreadable)
    say(f"Learned {report.vocab_size:,} tokens from {report.trained_on:,} of {report.read:,} documents{unreadable}.")
    if report.vocab_size < vocab_size:
        say(f"There is too little text for a vocabulary of {vocab_size:,}. Give more text.")
    say(f"Wrote {output}. Use it as tokenize: {{tokenizer: {output}}}")


@train.command()
def extractor(
    inputs: Annotated[list[str], typer.Argument(help="Records with a page's HTML and, if you have it, its main text.")],
    output: Output,
    html_field: Annotated[str, typer.Option(help="The field with the HTML.")] = "html",
    text_field: Annotated[str, typer.Option(help="The field with its main text.")] = "text",
    folds: Annotated[int, typer.Option(help="Also cross-validate by site, with this many folds.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model for the `extract` stage."""
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        report = cm.train.extractor(
            inputs, output, html_field=html_field, text_field=text_field, folds=folds, progress=bars
        )
    if as_json:
        return print_json(report)
    say(f"Trained on {report.with_gold:,} pages with gold text and {report.taught:,} without.")
    say(f"Left out {report.left_out:,} whose gold text is empty, or on which trafilatura and Readability disagree.")
    if report.held_out_f1 is not None:
        say(f"Word F1 on sites held out: {report.held_out_f1:.3f}")
    say(f"Wrote {output}. Use it as extract: {{model: {output}}}")


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {figure:,}" for name, figure in figures.items())


def _print_use(stage: str, output: str, languages: tuple[str, ...]) -> None:
    covered = ", ".join(languages) or "any language"
    say(f"Wrote {output}, which covers {covered}. Use it as {stage}: {{model: {output}}}")
