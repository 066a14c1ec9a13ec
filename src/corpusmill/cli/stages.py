"""corpusmill stages"""

import json
from typing import Annotated

import typer

from corpusmill.errors import RecipeError, suggest


def stages(
    name: Annotated[str | None, typer.Argument(help="One stage. By default, all.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each stage's JSON schema.")] = False,
) -> None:
    """List the stages and their options."""
    from corpusmill.stages import BUILT_IN

    if name is not None and name not in BUILT_IN:
        raise RecipeError(f'there is no stage "{name}". {suggest(name, BUILT_IN)}')
    schemas = {title: stage.model_json_schema() for title, stage in BUILT_IN.items() if name in (None, title)}
    if as_json:
        return print(json.dumps(schemas, indent=2, ensure_ascii=False))
    for title, schema in schemas.items():
        print(f"{title}\n  {' '.join(schema['description'].split())}\n")
        for option, about in sorted(schema["properties"].items(), key=lambda item: item[0] in ("name", "drop")):
            default = json.dumps(about["default"]) if "default" in about else "(required)"
            print(f"  {option}: {default}\n      {about['description']}")
        print()
