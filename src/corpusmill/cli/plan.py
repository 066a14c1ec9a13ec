"""corpusmill plan"""

from typing import Annotated, Any

import typer

from corpusmill.cli.options import AsJson, amount, share
from corpusmill.cli.printing import print_json
from corpusmill.errors import RecipeError

plan = typer.Typer(no_args_is_help=True, help="Arithmetic before a run.", rich_markup_mode=None)
_BAR = 40


def _option(help: str, metavar: str = "COUNT") -> Any:
    return typer.Option(help=help, metavar=metavar)


@plan.command()
def budget(
    output: Annotated[str | None, typer.Argument(help="A finished run, whose tokens are the ones on hand.")] = None,
    parameters: Annotated[str | None, _option("The model's size, such as 7B.")] = None,
    tokens_per_parameter: Annotated[float | None, typer.Option(min=0.01, max=1e9, help="By default 20.")] = None,
    inference_tokens: Annotated[str | None, _option("That the model will serve in its life.")] = None,
    tokens: Annotated[str | None, _option("To train on. By default, what the model needs.")] = None,
    max_epochs: Annotated[float | None, typer.Option(min=0.01, max=1e6, help="By default 4.")] = None,
    unique_tokens: Annotated[str | None, _option("On hand, after filters and deduplication.")] = None,
    raw_tokens: Annotated[str | None, _option("On hand, before them.")] = None,
    pass_rate: Annotated[str | None, _option("Of the raw tokens, those that pass the filters.", "SHARE")] = None,
    duplicate_share: Annotated[str | None, _option("Of those that pass, the duplicates.", "SHARE")] = None,
    documents: Annotated[str | None, _option("That hold the tokens on hand.")] = None,
    domain: Annotated[
        list[str] | None, _option("Its unique tokens and share: wiki=30B:5%.", "NAME=COUNT:SHARE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how many tokens a model needs, and how far a corpus goes."""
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
            raise RecipeError(f"{output} says what is on hand. Leave it out, or leave out those numbers.")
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
        float | None, typer.Option(min=0.1, max=1, help="The similarity from which two are copies.")
    ] = None,
    bands: Annotated[int | None, typer.Option(min=1, max=512, help="By default, derived from the threshold.")] = None,
    rows: Annotated[int | None, typer.Option(min=1, max=32, help="Hashes in a band.")] = None,
    documents: Annotated[float, typer.Option(min=0, help="For the disk estimate.")] = 1e6,
    as_json: AsJson = False,
) -> None:
    """Show how likely MinHash is to find a pair, and what it costs."""
    from corpusmill.stages.dedup.bands import describe

    figures = describe(threshold, bands, rows, int(documents))
    if as_json:
        return print_json(figures)
    bands, rows, steepest = (figures[name] for name in ("bands", "rows", "rough_threshold"))
    print(f"{bands} bands of {rows} rows; the curve is steepest near {steepest:.4f}.\n\nsimilarity  proposed")
    for point in figures["curve"]:
        bar = "#" * round(_BAR * point["probability"])
        print(f"{point['similarity']:10.2f}  {point['probability']:8.6f}  {bar}".rstrip())
    print(f"\nStandard errors at {figures['threshold']:.2f}: {figures['signature_error']:.4f} for the signature alone,")
    print(f"and {figures['verified_error']:.4f} for minhash's check of a pair, which is exact for short texts.")
    print(f"Disk for {figures['documents']:,} documents: {figures['disk_bytes'] / 1e9:,.2f} GB besides the text.")
