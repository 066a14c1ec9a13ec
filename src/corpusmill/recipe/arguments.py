"""The recipe that the arguments of `run` or `preview` name."""

from collections.abc import Mapping
from typing import Any

from corpusmill.errors import RecipeError
from corpusmill.formats.paths import OneOrMorePaths, PathLike, path_list
from corpusmill.recipe.load import load, with_settings
from corpusmill.recipe.model import Recipe


def recipe_from(recipe: PathLike | Recipe, inputs: OneOrMorePaths, settings: Mapping[str, Any] | None) -> Recipe:
    paths = path_list(inputs)
    if isinstance(recipe, Recipe) and paths:
        raise RecipeError("a Recipe names its own inputs. To say where it goes, pass output=.")
    return with_settings(recipe if isinstance(recipe, Recipe) else load(recipe, paths), settings or {})
