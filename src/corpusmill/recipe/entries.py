"""Turns an entry of a `stages` list into a stage."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from corpusmill import user_code
from corpusmill.errors import RecipeError, suggest
from corpusmill.recipe.yaml_file import preset_names
from corpusmill.stages import BUILT_IN
from corpusmill.stages.base import Stage, placed_paths
from corpusmill.stages.user import UserStage, mark_of

SECTIONS = ("tokenize", "mix", "budget", "check", "card")


class OptionError(ValueError):
    """`place` leads from the value being checked to the part of it that is wrong."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class Section(BaseModel):
    """A section is a part of a recipe that has options of its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    title: ClassVar[str]
    main_option: ClassVar[str | None] = None  # may be written alone, in place of the mapping

    @model_validator(mode="before")
    @classmethod
    def _has_known_options(cls, written: Any) -> Any:
        if written is None:
            return {}
        if isinstance(written, Mapping):
            check_options(cls.title, cls.model_fields, written)
        return {cls.main_option: written} if cls.main_option and isinstance(written, str | os.PathLike) else written


def build_stage(entry: Any, folder: Path) -> Stage:
    """Return the stage for an entry: a name, class, marked function or stage, or a mapping from one to options."""
    if isinstance(entry, Stage):
        return entry
    name, options = entry, dict[str, Any]()
    if isinstance(entry, Mapping):
        if len(entry) != 1:
            raise OptionError(
                "each item of stages names one stage. Indent its options under it, or write name: {option: value}."
            )
        ((name, options),) = entry.items()
    if not isinstance(options, Mapping | None):
        raise OptionError(f"{name} takes its options as {{option: value}}.")
    options = {str(option): value for option, value in (options or {}).items()}
    found = load_named(name, folder) if isinstance(name, str) and ":" in name else name
    if isinstance(found, type) and issubclass(found, Stage):
        return with_checked_options(found.title, found.model_fields, found, found.with_paths_from(folder, options))
    if mark_of(found):
        known = UserStage.schema_for(found).model_fields
        return with_checked_options(
            found.__name__,
            known,
            lambda **given: UserStage.of(found, **given),
            placed_paths(folder, known, options),
        )
    if callable(found):
        raise OptionError(
            f"{name} is not a stage. Mark it with @corpusmill.transform, .filter or .score, or derive it "
            "from a class in corpusmill.extend."
        )
    if not isinstance(name, str) or name not in BUILT_IN:
        raise OptionError(no_such_stage(str(name)))
    known = BUILT_IN[name].model_fields
    return with_checked_options(name, known, BUILT_IN[name], BUILT_IN[name].with_paths_from(folder, options))


def no_such_stage(name: str) -> str:
    if name in SECTIONS:
        return (
            f'"{name}" is not a stage, but a section of the recipe. Write it beside `sources`, with no indent or dash.'
        )
    if name in preset_names():
        return (
            f'"{name}" is not a stage, but a preset. Write preset: {name} under a source. See: corpusmill init {name}'
        )
    return f'there is no stage "{name}". {suggest(name, BUILT_IN)}'


def with_checked_options(title: str, known: Iterable[str], build: Callable[..., Stage], options: Any) -> Stage:
    check_options(title, known, options)
    try:
        return build(**options)
    except RecipeError as missing:
        raise OptionError(str(missing), title) from None
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise OptionError(f"{title}.{describe(error, error['loc'][0])}", title, error["loc"][0]) from None


def check_options(title: str, known: Iterable[str], options: Iterable[Any]) -> None:
    for option in options:
        if option not in known:
            raise OptionError(f'{title} has no option "{option}". {suggest(str(option), known)}', title, option)


def describe(error: Any, option: object) -> str:
    """Return one of pydantic's errors as a sentence about `option`."""
    if error["type"] == "missing":
        return f"{option} is required."
    if error["type"] == "value_error":
        return f"{option} {str(error['ctx']['error']).rstrip('.')}{'' if str(error['msg']).endswith('?') else '.'}"
    wish = error["msg"].replace("Input should", "should", 1).replace("valid tuple", "list")
    wish = wish.replace("valid dictionary", "mapping").partition(" or instance of")[0]
    return f"{option} is {error['input']!r}, but {wish if wish.startswith('should') else 'the ' + wish.lower()}."


def load_named(name: str, folder: Path) -> Any:
    if " " in name or name.endswith(":"):
        raise OptionError(f'cannot read the stage "{name}". Write name: {{option: value}}, or module:name.')
    try:
        module, attribute = user_code.load(name, folder)
    except RecipeError as error:
        raise OptionError(str(error)) from error
    if not hasattr(module, attribute):
        defined = [name for name, value in vars(module).items() if user_code.code_of(value)]
        raise OptionError(f'{module.__name__} has no function or class "{attribute}". {suggest(attribute, defined)}')
    return getattr(module, attribute)
