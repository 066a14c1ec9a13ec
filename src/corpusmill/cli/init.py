"""Defines the command `corpusmill init`."""

from typing import Annotated

import typer

from corpusmill.errors import RecipeError, suggest


def init(preset: Annotated[str, typer.Argument(help="The preset to start from.")] = "web") -> None:
    """Print a preset as a commented recipe, to save and edit."""
    from corpusmill.recipe.yaml_file import preset_names, preset_text

    if preset not in preset_names():
        raise RecipeError(f'there is no preset "{preset}". {suggest(preset, preset_names())}')
    print(preset_text(preset), end="")
