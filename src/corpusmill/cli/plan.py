"""Defines the commands under `corpusmill plan`."""

from typing import Annotated, Any

import typer

from corpusmill.cli.options import AsJson, amount, share
from corpusmill.cli.printing import print_json
from corpusmill.errors import RecipeError

plan = typer.Typer(
    no_args_is_help=True, help="Calculate a token budget or MinHash settings before a run.", rich_markup_mode=None
)
_BAR = 40


def _option(help: str, metavar: str = "COUNT") -> Any:
    return typer.Option(help=help, metavar=metavar)


@plan.command()
def budget(
    output: Annotated[
        str | None, typer.Argument(help="The output folder of a finished run, whose tokens to count.")
    ] = None,
    parameters: Annotated[str | None, _option("The model's size in parameters, such as 7B.")] = None,
    tokens_per_parameter: Annotated[
        float | None, typer.Option(min=0.01, max=1e9, help="Training tokens per parameter. [default: 20]")
    ] = None,
    inference_tokens: Annotated[str | None, _option("The tokens that the model will serve over its lifetime.")] = None,
    tokens: Annotated[str | None, _option("The tokens to train on. By default, what the model needs.")] = None,
    max_epochs: Annotated[
        float | None, typer.Option(min=0.01, max=1e6, help="The most passes over the data. [default: 4]")
    ] = None,
    unique_tokens: Annotated[str | None, _option("The tokens that you have after filtering and deduplication.")] = None,
    raw_tokens: Annotated[str | None, _option("The tokens that you have before filtering and deduplication.")] = None,
    pass_rate: Annotated[str | None, _option("The share of the raw tokens that pass the filters.", "SHARE")] = None,
    duplicate_share: Annotated[
        str | None, _option("The share of the filtered tokens that are duplicates.", "SHARE")
    ] = None,
    documents: Annotated[str | None, _option("The number of documents in --raw-tokens or --unique-tokens.")] = None,
    domain: Annotated[
        list[str] | None,
        _option(
            "A domain's unique tokens and its share of training, as in wiki=30B:5%. May be repeated.",
            "NAME=COUNT:SHARE",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare the tokens that a model needs with those that you have."""
    from corpusmill.cli.display import print_table
    from corpusmill.mixing.budgets.budget_tables import budget_tables
    from corpusmill.mixing.budgets.what_if import from_numbers, from_run, funnel_of

    demand = {
        "parameters": amount("--parameters", parameters),
        "tokens_per_parameter": tokens_per_parameter,
        "inference_tokens": amount("--inference-tokens", inference_tokens),
        "training_tokens": amount("--tokens", tokens),
        "max_epochs": max_epochs,
    }
    asked = {name: value for name, value in demand.items() if value is not None}
    funnel = funnel_of(
        amount("--raw-tokens", raw_tokens),
        share("--pass-rate", pass_rate),
        share("--duplicate-share", duplicate_share),
        amount("--unique-tokens", unique_tokens),
        amount("--documents", documents),
    )
    if output is None:
        figures = from_numbers(asked, funnel, domain or ())
    else:
        from corpusmill.audit.published import Published

        if funnel or domain:
            raise RecipeError(f"{output} has its own token counts. Give either the folder or the counts, not both.")
        if (record := Published(output).manifest.get("budget")) is None:
            raise RecipeError(f"the manifest of {output} has no budget. Run its recipe again.")
        figures = from_run(record, asked)
    if as_json:
        return print_json(figures)
    for table in budget_tables(figures):
        print_table(table)


@plan.command()
def lsh(
    threshold: Annotated[
        float | None,
        typer.Option(min=0.1, max=1, help="The Jaccard similarity from which two documents are duplicates."),
    ] = None,
    bands: Annotated[
        int | None,
        typer.Option(min=1, max=512, help="The number of LSH bands. By default, derived from the threshold."),
    ] = None,
    rows: Annotated[int | None, typer.Option(min=1, max=32, help="The number of hashes in each band.")] = None,
    documents: Annotated[
        float, typer.Option(min=0, help="The number of documents, for the estimate of disk space.")
    ] = 1e6,
    as_json: AsJson = False,
) -> None:
    """Show MinHash's recall by similarity, and the disk it needs."""
    from corpusmill.stages.dedup.bands import describe

    figures = describe(threshold, bands, rows, int(documents))
    if as_json:
        return print_json(figures)
    bands, rows, steepest = (figures[name] for name in ("bands", "rows", "rough_threshold"))
    print(f"{bands} bands of {rows} rows; the curve is steepest near {steepest:.4f}.\n")
    print("similarity  chance of becoming a candidate pair")
    for point in figures["curve"]:
        bar = "#" * round(_BAR * point["probability"])
        print(f"{point['similarity']:10.2f}  {point['probability']:8.6f}  {bar}".rstrip())
    print(f"\nStandard errors at {figures['threshold']:.2f}: {figures['signature_error']:.4f} for the signature alone,")
    print(f"and {figures['verified_error']:.4f} for minhash's check of a pair, which is exact for short texts.")
    print(f"Disk for {figures['documents']:,} documents: {figures['disk_bytes'] / 1e9:,.2f} GB besides the text.")
