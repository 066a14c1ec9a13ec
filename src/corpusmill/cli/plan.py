"""corpusmill plan"""

import json
from typing import Annotated

import typer

plan = typer.Typer(no_args_is_help=True, help="Arithmetic before a run.", rich_markup_mode=None)
_BAR = 40


@plan.command()
def lsh(
    threshold: Annotated[
        float | None, typer.Option(min=0.1, max=1, help="The similarity from which two are copies.")
    ] = None,
    bands: Annotated[int | None, typer.Option(min=1, max=512)] = None,
    rows: Annotated[int | None, typer.Option(min=1, max=32)] = None,
    documents: Annotated[float, typer.Option(min=0, help="For the disk estimate.")] = 1e6,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Show how likely MinHash is to find a pair, and what it costs."""
    from corpusmill.stages.dedup.bands import describe

    figures = describe(threshold, bands, rows, int(documents))
    if as_json:
        return print(json.dumps(figures))
    bands, rows, steepest = (figures[name] for name in ("bands", "rows", "rough_threshold"))
    print(f"{bands} bands of {rows} rows; the curve is steepest near {steepest:.4f}.\n\nsimilarity  proposed")
    for point in figures["curve"]:
        bar = "#" * round(_BAR * point["probability"])
        print(f"{point['similarity']:10.2f}  {point['probability']:8.6f}  {bar}".rstrip())
    print(f"\nStandard errors at {figures['threshold']:.2f}: {figures['signature_error']:.4f} for the signature alone,")
    print(f"and {figures['verified_error']:.4f} for minhash's check of a pair, which is exact for short texts.")
    print(f"Disk for {figures['documents']:,} documents: {figures['disk_bytes'] / 1e9:,.2f} GB besides the text.")
