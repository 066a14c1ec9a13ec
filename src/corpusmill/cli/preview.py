"""Defines the command `corpusmill preview`."""

from typing import TYPE_CHECKING, Annotated

import typer

from corpusmill.cli.options import AsJson, Inputs, RecipeOrPreset, Settings, parse_setting
from corpusmill.cli.printing import marked, print_json, say

if TYPE_CHECKING:
    from corpusmill.audit.preview import Forecast, Preview

_EXAMPLE_CHARS = 160


def preview(
    recipe: RecipeOrPreset,
    inputs: Inputs = None,
    sample: Annotated[str, typer.Option(help="About how much text to sample.")] = "24MB",
    examples: Annotated[int, typer.Option(min=0, help="How many examples to show for each rule.")] = 2,
    paid: Annotated[bool, typer.Option("--paid", help="Also run the stages that call a paid LLM API.")] = False,
    workers: Annotated[int | None, typer.Option(help="Forecast a run with this many workers.")] = None,
    memory: Annotated[str | None, typer.Option(help="Forecast a run with this memory limit, such as 4GB.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Try a recipe on a sample, and forecast the whole run."""
    from corpusmill.audit.preview import preview
    from corpusmill.cli.display import Bars

    changes = dict(map(parse_setting, settings or ()))
    with Bars() as bars:
        found = preview(
            recipe,
            inputs or (),
            sample=sample,
            paid=paid,
            workers=workers,
            memory=memory,
            settings=changes,
            progress=bars,
        )
    if as_json:
        return print_json(vars(found) | {"sample": found.sample.counts()})
    _print_examples(found, examples)
    _print_funnel(found)
    _print_forecast(found.forecast)
    for line in (*found.caveats, *(f"Warning: {warning}" for warning in found.sample.warnings)):
        say(line)


def _print_examples(found: "Preview", count: int) -> None:
    from corpusmill.audit.wording import measured, shortened

    for rule in found.dropped if count else ():
        say(f"{rule.stage} drops {rule.documents:,} as {rule.reason}")
        for example in rule.examples[:count]:
            value = "" if example.value is None else f"[{measured(example.value, rule.is_date)}] "
            say(f"    {value}{shortened(example.text or example.url or example.id, _EXAMPLE_CHARS)}")
    for stage, edits in found.edits.items() if count else ():
        say(f"{stage} edits")
        for edit in edits[:count]:
            say(f"    {shortened(marked(edit.differences), 3 * _EXAMPLE_CHARS)}")
    say()


def _print_funnel(found: "Preview") -> None:
    from corpusmill.audit.wording import percent
    from corpusmill.cli.display import print_table

    say(f"The sample is {percent(found.sampled_share)} of the input.")
    for source, stages in found.sample.funnel.items():
        read = max(stages[0].entered, 1)
        rows = [[s.stage, f"{s.entered:,}", f"{s.removed:,}", f"{s.kept / read:.1%}", s.notes] for s in stages]
        print_table([[source, "in", "removed", "left", ""], *rows])


def _print_forecast(forecast: "Forecast") -> None:
    from corpusmill.audit.wording import duration, percent, rough, size

    passing = percent(forecast.kept_before_deduplication)
    how = "counted in the sample" if forecast.tokens_are_counted else "estimated from bytes"
    say("Forecast for the whole input")
    say(f"  documents  {rough(forecast.kept)} of {rough(forecast.records)}; {passing} pass the filters")
    say(f"  tokens     {rough(forecast.tokens)} ({how}) in {size(forecast.text_bytes)} of text")
    say(f"  time       {duration(forecast.seconds)} with --workers {forecast.workers}")
    say(f"  disk       {', '.join(f'{folder}/ {size(own)}' for folder, own in forecast.disk.items())}")
    if not forecast.paid:
        say("  API cost   none")
    for stage, cost in forecast.paid.items():
        dollars = "at a price that is not known" if cost["dollars"] is None else f"about ${cost['dollars']:,.2f}"
        calls, tokens_in, tokens_out = (rough(cost[name] or 0) for name in ("calls", "input_tokens", "output_tokens"))
        say(f"  API cost   {stage}: {calls} calls, {tokens_in} tokens in and {tokens_out} out, {dollars}")
    say()
