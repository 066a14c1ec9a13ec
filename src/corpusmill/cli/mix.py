"""Defines `corpusmill mix`, whose commands find mixture weights."""

from pathlib import Path
from typing import Annotated, Any

import typer

from corpusmill.cli import experiments
from corpusmill.cli.options import AsJson, amount
from corpusmill.errors import RecipeError, suggest

mix = typer.Typer(
    no_args_is_help=True, help="Find good mixture weights for the domains of a corpus.", rich_markup_mode=None
)

RecipeFile = Annotated[
    str, typer.Argument(help="A recipe file. Its `mix` section sets the domains and the token budget.")
]
WeightsOut = Annotated[Path, typer.Option("--output", "-o", help="The weights file to write.")]
LawName = Annotated[
    str, typer.Option(help="The mixing law: exponential, power, regression, or auto to pick by cross-validation.")
]
_OBJECTIVES = ("excess-loss", "worst-loss")


@mix.command()
def doremi(
    recipe: RecipeFile,
    output: WeightsOut = Path("doremi.json"),
    objective: Annotated[
        str, typer.Option(help="excess-loss, or worst-loss for minimax with no reference model.")
    ] = _OBJECTIVES[0],
    rounds: Annotated[
        int, typer.Option(min=1, help="The most rounds of iterated DoReMi. It stops early if the weights converge.")
    ] = 1,
    seeds: Annotated[int, typer.Option(min=1, help="How many runs to average in each round.")] = 3,
    size: experiments.Size = None,
    proxy_tokens: experiments.ProxyTokens = None,
    device: experiments.Device = None,
    as_json: AsJson = False,
) -> None:
    """Find weights with DoReMi, which needs no target domain."""
    from corpusmill.mixing.proxies.doremi import doremi

    if objective not in _OBJECTIVES:
        raise RecipeError(f'there is no objective "{objective}". {suggest(objective, _OBJECTIVES)}')
    with experiments.domains(recipe, output, size, proxy_tokens, device) as (domains, seed):
        worst_loss = objective == "worst-loss"
        doremi(domains, output, worst_loss=worst_loss, seeds=range(seed, seed + seeds), most_rounds=rounds)
    experiments.show(output, as_json, _doremi_tables)


@mix.command()
def search(
    recipe: RecipeFile,
    output: WeightsOut = Path("search.json"),
    target: Annotated[
        list[str] | None,
        typer.Option(help="A domain whose loss to minimize, as NAME or NAME=SHARE. May be repeated. [default: mean]"),
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(min=1, help="How many random mixtures to train on. [default: 6 per domain, and at least 24]"),
    ] = None,
    seeds: Annotated[int, typer.Option(min=2, help="How many runs each mixture gets in the final comparison.")] = 3,
    law: LawName = "auto",
    size: experiments.Size = None,
    proxy_tokens: experiments.ProxyTokens = None,
    device: experiments.Device = None,
    as_json: AsJson = False,
) -> None:
    """Find the best weights by training small proxy models.

    Trains proxies on random mixtures and fits a mixing law to their losses, as RegMix does. Then compares the best
    predicted mixture with the natural and the uniform one.
    """
    from corpusmill.mixing.laws.fit import check_law
    from corpusmill.mixing.proxies.search import search

    check_law(law)
    with experiments.domains(recipe, output, size, proxy_tokens, device) as (domains, seed):
        search(domains, output, target=target or ["mean"], law=law, runs=runs, seeds=range(seed, seed + seeds))
    experiments.show(output, as_json, lambda record: [*_fit_tables(record), *experiments.comparison_tables(record)])


@mix.command()
def fit(
    weights: Annotated[
        str, typer.Option(help="A CSV file with a row for each run: `index`, and each domain's weight.")
    ],
    losses: Annotated[
        str, typer.Option(help="A CSV file with a row for each run: `index`, and its validation losses.")
    ],
    target: Annotated[
        list[str], typer.Option(help="The loss to minimize: COLUMN, COLUMN=SHARE or mean. May be repeated.")
    ],
    predict: Annotated[str | None, typer.Option(help="A CSV file of other mixtures, whose losses to predict.")] = None,
    output: WeightsOut = Path("fit.json"),
    law: LawName = "auto",
    steps: Annotated[
        str | None, typer.Option(help="Extrapolate the losses to this training step, from their column `step`.")
    ] = None,
    params: Annotated[
        str | None,
        typer.Option(help="Extrapolate the losses to this model size, such as 1B, from their column `params`."),
    ] = None,
    sizes: Annotated[
        str | None, typer.Option(help="A CSV file of each domain's size: `domain` and `tokens`. Needs --tokens.")
    ] = None,
    tokens: Annotated[
        str | None, typer.Option(help="The tokens that the real model will train on, such as 100B.")
    ] = None,
    max_epochs: Annotated[float, typer.Option(min=0, help="The most epochs of any domain for the real model.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Predict the best weights from training runs of your own."""
    from corpusmill.mixing.laws.feasible import epoch_bounds
    from corpusmill.mixing.laws.fit import fit
    from corpusmill.mixing.laws.runs import read_mixtures, read_runs, read_sizes
    from corpusmill.mixing.weights_file import write_weights

    if (sizes is None) != ((budget := amount("--tokens", tokens)) is None):
        raise RecipeError("--sizes and --tokens go together: the epochs of a domain follow from both.")
    runs = read_runs(weights, losses, target, steps=amount("--steps", steps), params=amount("--params", params))
    asked = None if predict is None else read_mixtures(predict, runs.domains)
    bounds = epoch_bounds(read_sizes(sizes, runs.domains), budget, max_epochs) if sizes and budget else None
    fitted = fit(runs, law, bounds, at_zero=asked is not None and not asked.all())
    predictions = [] if asked is None else fitted.law(asked).tolist()
    write_weights(
        output,
        dict(zip(runs.domains, fitted.optimum, strict=True)),
        None,
        method="fit",
        **fitted.report,
        predictions=predictions,
    )
    experiments.show(output, as_json, _fit_tables)


def _doremi_tables(record: dict[str, Any]) -> list[experiments.Rows]:
    rows = [["domain", "natural", "weight", "range over seeds", "bits per byte"]]
    for name, weight in record["weights"].items():
        seeds, loss = record["by_seed"][name], record["bits_per_byte"].get(name)
        spread = f"{min(seeds):.3f} to {max(seeds):.3f}"
        rows.append([name, f"{record['natural'][name]:.3f}", f"{weight:.3f}", spread, f"{loss:.4f}" if loss else ""])
    return [rows]


def _fit_tables(record: dict[str, Any]) -> list[experiments.Rows]:
    laws = [["law", "error on held-out runs", ""]]
    for name, error in record["cross_validation_errors"].items():
        least = "lowest predicted loss {:.4f} ({:.4f} to {:.4f})".format(
            record["predicted_loss"], *record["predicted_loss_interval"]
        )
        laws.append([name, f"{error:.4f}", f"used, on {record['runs']} runs; {least}" * (name == record["law"])])
    rivals = {name: weights for name, weights in record.get("mixtures", {}).items() if name != "proposal"}
    rows = [["domain", *rivals, "weight", "95% interval"]]
    for name, weight in record["weights"].items():
        shares = [f"{share:.3f}" for share in (*(weights[name] for weights in rivals.values()), weight)]
        rows.append([name, *shares, "{:.3f} to {:.3f}".format(*record["intervals"][name])])
    predicted = [[str(row), f"{loss:.4f}"] for row, loss in enumerate(record.get("predictions", ()), 1)]
    return [[["row", "predicted loss"], *predicted]] * bool(predicted) + [laws, rows]
