"""Applies the arguments of `run` or `preview` to a recipe: its inputs, and `--set`."""

from collections.abc import Mapping
from typing import Any

from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.paths import OneOrMorePaths, PathLike, path_list
from corpusmill.formats.remote import scrubbed
from corpusmill.recipe.entries import SECTIONS, Mistake, with_checked_options
from corpusmill.recipe.load import check, load
from corpusmill.recipe.model import Recipe, Source
from corpusmill.recipe.yaml_file import Places
from corpusmill.stages import BUILT_IN
from corpusmill.stages.base import Stage
from corpusmill.stages.user import UserStage

_SETTABLE = ("seed", "document_format", *SECTIONS)


def recipe_from(recipe: PathLike | Recipe, inputs: OneOrMorePaths, settings: Mapping[str, Any] | None) -> Recipe:
    paths = path_list(inputs)
    if isinstance(recipe, Recipe) and paths:
        raise RecipeError("a Recipe names its own inputs. To say where it goes, pass output=.")
    return _with_settings(recipe if isinstance(recipe, Recipe) else load(recipe, paths), settings or {})


def _with_settings(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """Keys are `stage.option`, `source.option`, a source option for all sources, or a path such as `mix.tokens`."""
    in_sections = {key: value for key, value in settings.items() if _names_a_section(recipe, key)}
    # A section's options are set together, since one may need another.
    for chosen in filter(None, [in_sections, *({key: settings[key]} for key in settings if key not in in_sections)]):
        key = ", ".join(chosen)
        try:
            written = _in_sections(recipe, chosen) if chosen is in_sections else _with_setting(recipe, key, chosen[key])
            changed = check(written, Places(f"--set {key}", {}), recipe.folder)
        except Mistake as mistake:
            raise RecipeError(scrubbed(f"--set {key}: {mistake}")) from None
        changed._places, recipe = recipe._places, changed
    return recipe


def _names_a_section(recipe: Recipe, key: str) -> bool:
    """A source may be called `mix` too."""
    name, _, option = key.partition(".")
    return name in SECTIONS and not (name in recipe.sources and option in Source.model_fields)


def _in_sections(recipe: Recipe, settings: Mapping[str, Any]) -> dict[str, Any]:
    written = dict(recipe) | recipe.model_dump(include=set(SECTIONS), exclude_unset=True)
    for key, value in settings.items():
        written = _set_at(written, key, value)
    return written


def _set_at(written: Any, path: str, value: Any) -> Any:
    """An item of a list is known by its name, or its number from 0."""
    step, _, rest = path.partition(".")
    if isinstance(written, list | tuple):
        items = {str((isinstance(item, Mapping) and item.get("name")) or k): item for k, item in enumerate(written)}
        step = list(items)[int(step)] if step not in items and step in map(str, range(len(items))) else step
        if step not in items:
            raise Mistake(f'the list has no item "{step}". {suggest(step, items)}')
        return list((items | {step: _set_at(items[step], rest, value) if rest else value}).values())
    options = dict(written) if isinstance(written, Mapping) else {}
    if path in options or not rest:  # a domain's name may have a dot
        return options | {path: value}
    return options | {step: _set_at(options.get(step), rest, value)}


def _with_setting(recipe: Recipe, key: str, value: Any) -> dict[str, Any]:
    target, _, option = key.removeprefix("sources.").rpartition(".")
    sources = {name: dict(source) for name, source in recipe.sources.items()}
    written = dict(recipe) | {"sources": sources}
    labels = {stage.label for holder in (written, *sources.values()) for stage in holder["stages"]}
    if target in labels and not key.startswith("sources."):
        for holder in (written, *sources.values()):
            holder["stages"] = [
                _set(stage, option, value) if stage.label == target else stage for stage in holder["stages"]
            ]
    elif target in sources or (not target and option in Source.model_fields):
        for name in [target] if target else sources:
            sources[name][option] = value
    elif target in BUILT_IN:
        cure = "Add it to the recipe's stages; `corpusmill init PRESET` prints a preset as a recipe."
        raise Mistake(f"the recipe does not use {target}. {cure}")
    elif target:
        raise Mistake(f'the recipe has no stage or source "{target}". {suggest(target, [*labels, *sources])}')
    elif option in _SETTABLE:
        written[option] = value
    elif option in labels:
        raise Mistake(f"write {option}.OPTION=VALUE. A filter removes nothing with {option}.drop=false.")
    else:
        raise Mistake(f"write stage.option for a stage. {suggest(option, [*_SETTABLE, *Source.model_fields])}")
    return written


def _set(stage: Stage, option: str, value: Any) -> Stage:
    schema = UserStage.schema_for(stage.function) if isinstance(stage, UserStage) else type(stage)
    try:
        return with_checked_options(stage.label, schema.model_fields, stage.with_options, {option: value})
    except Mistake as mistake:
        if isinstance(value, str) and "," in value:
            raise Mistake(f"{mistake} A list goes in brackets: '{stage.label}.{option}=[{value}]'") from None
        raise
