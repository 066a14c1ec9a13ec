"""Loads a recipe from a file or a preset, and applies `--set`."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.readers import EXTENSIONS
from corpusmill.formats.remote import scrubbed
from corpusmill.formats.stream import detect_encoding
from corpusmill.recipe.entries import SECTIONS, Mistake, describe, with_checked_options
from corpusmill.recipe.model import Recipe, Source
from corpusmill.recipe.yaml_file import Place, Places, parse_yaml, preset_names, read_preset
from corpusmill.stages import BUILT_IN
from corpusmill.stages.base import Stage
from corpusmill.stages.user import UserStage

_SETTABLE = ("seed", "document_format", *SECTIONS)
_DATA_SUFFIXES = {f".{extension}" for extension in (*EXTENSIONS, "xml", "gz", "zst", "bz2")} - {".json", ".txt"}

log = logging.getLogger("corpusmill")


def load(recipe: str | os.PathLike[str], inputs: Sequence[str | os.PathLike[str]] = ()) -> Recipe:
    name, path = os.fspath(recipe), Path(recipe)
    if name in preset_names() and (inputs or not path.is_file()):
        if not inputs:
            raise RecipeError(f"the preset {name} needs input: corpusmill run {name} INPUT... -o OUT")
        written = read_preset(name)
        written["sources"] = {source: options | {"path": inputs} for source, options in written["sources"].items()}
        return check(written | {"output": None}, Places(name, {}), Path())
    if path.suffix.lower() in _DATA_SUFFIXES or os.path.isdir(path):
        cure = f"Put a preset before it, as in: corpusmill run web INPUT -o OUT. {suggest('', preset_names())}"
        raise RecipeError(f'"{scrubbed(name)}" is input, not a recipe. {cure}')
    try:
        content = path.read_bytes()
    except OSError as error:
        fault = f'"{scrubbed(name)}" is no preset, and cannot be read as a recipe ({error.strerror})'
        raise RecipeError(f"{fault}. {suggest(name, preset_names())}") from None
    if inputs:
        cure = f"Put {scrubbed(inputs[0])} under a source's path, or run a preset."
        raise RecipeError(f"{name} names its own inputs. {cure}")
    written, places = parse_yaml(content.decode(detect_encoding(content), "replace"), name)
    checked = check(written, places, path.parent)
    _warn_of_no_deduplication(name, written)
    return checked


def _warn_of_no_deduplication(name: str, written: Mapping[str, Any]) -> None:
    presets = [source for source in written["sources"].values() if isinstance(source, Mapping) and source.get("preset")]
    if "stages" not in written and any("stages" not in source for source in presets):
        cure = "Add stages: [exact_dedup, minhash], or stages: [] to keep the copies."
        log.warning("%s: under a source, a preset does not remove duplicates. %s", name, cure)


def check(written: Any, places: Places, folder: Path) -> Recipe:
    if not isinstance(written, Mapping):
        raise RecipeError(f"{places.file}: a recipe is a mapping with `sources`. `corpusmill init web` prints one.")
    places = _after_presets(written, places)
    try:
        recipe = Recipe.model_validate(written, context={"folder": folder})
    except ValidationError as invalid:
        messages = dict(reversed([_message(error, places) for error in invalid.errors()]))
        raise RecipeError(scrubbed("\n".join(reversed(messages.values())))) from None
    recipe._folder, recipe._places = folder, places
    return recipe


def _message(error: Any, places: Places) -> tuple[Place, str]:
    place, cause = error["loc"], error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return place, f"{places.describe((*place, *cause.place))}: {cause}"
    option = place if place[0] in SECTIONS else place[:3]
    return option, f"{places.describe(place)}: {describe(error, '.'.join(map(str, option)))}"


def _after_presets(written: Mapping[str, Any], places: Places) -> Places:
    """A source's own stages are numbered after those that its preset brings."""
    lines, sources = dict(places.lines), written.get("sources")
    for name, source in sources.items() if isinstance(sources, Mapping) else ():
        if isinstance(source, Mapping) and source.get("preset") in preset_names():
            (brought,) = read_preset(source["preset"])["sources"].values()
            own = {
                place: lines.pop(place)
                for place in list(lines)
                if place[:3] == ("sources", name, "stages") and place[3:]
            }
            lines |= {
                (*place[:3], place[3] + len(brought["stages"]), *place[4:]): line
                for place, line in own.items()
                if isinstance(place[3], int)
            }
    return Places(places.file, lines)


def with_settings(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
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
