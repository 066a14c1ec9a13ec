"""corpusmill train tokenizer"""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

import typer

import corpusmill as cm

_LANGUAGES_SHOWN = 20


def tokenizer(
    inputs: Annotated[list[str], typer.Argument(help="Files of text, or the output folder of a run.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The tokenizer's .json file.")],
    vocab_size: Annotated[int, typer.Option(help="Up to 65499 fits 16 bits in every format.")] = 32768,
    compare: Annotated[str | None, typer.Option(help="A tokenizer to measure beside it, by name or file.")] = None,
    text_field: Annotated[str, typer.Option(help="The field with the text.")] = "text",
    sample: Annotated[str, typer.Option(help="How much text to learn from.")] = "50MB",
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Train a byte-level BPE for `tokenize`."""
    from corpusmill.cli.display import Bars, print_table

    with Bars() as bars:
        report = cm.train.tokenizer(
            inputs, output, vocab_size=vocab_size, compare=compare, text_field=text_field, sample=sample, progress=bars
        )
    if as_json:
        return print(json.dumps(asdict(report)))
    rows = [["held out", "documents", "bytes", "bytes a token", *filter(None, [compare])]]
    for code, each in list(report.languages.items())[:_LANGUAGES_SHOWN]:
        rates = filter(None, [each.bytes_per_token, each.compared_bytes_per_token])
        rows.append([code, f"{each.documents:,}", f"{each.bytes:,}", *(f"{rate:.2f}" for rate in rates)])
    print_table(rows)
    unreadable = f"; {report.unreadable:,} more could not be read" * bool(report.unreadable)
    print(f"Learned {report.vocab_size:,} tokens from {report.trained_on:,} of {report.read:,} documents{unreadable}.")
    if report.vocab_size < vocab_size:
        print(f"That is all the text supports. For {vocab_size:,}, give more of it.")
    print(f"Wrote {output}. Use it as tokenize: {{tokenizer: {output}}}")


COMMANDS: list[Callable[..., None]] = [tokenizer]
