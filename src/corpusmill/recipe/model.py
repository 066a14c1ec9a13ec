"""Defines `Recipe` and `Source`, the validated form of a recipe."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import without_credentials
from corpusmill.formats.manifest import READ
from corpusmill.formats.readers import checked_format
from corpusmill.recipe.entries import OptionError, build_stage, check_options, load_named
from corpusmill.recipe.gate import Card, Gate
from corpusmill.recipe.tokens import Budget, Mix, Tokenize
from corpusmill.recipe.yaml_file import Place, Places, preset_names, read_preset
from corpusmill.stages.base import Stage
from corpusmill.text.language_codes import language_code
from corpusmill.text.pseudonyms import pseudonymized

DocumentFormat = Literal["parquet", "jsonl", "jsonl.gz", "jsonl.zst"]


def _stage(entry: Any, info: ValidationInfo) -> Stage:
    return build_stage(entry, (info.context or {}).get("folder", Path()))


def _paths(written: Any) -> Any:
    paths = written if isinstance(written, list | tuple) else [written]
    return [os.fspath(path) if isinstance(path, os.PathLike) else path for path in paths]


Stages = Annotated[tuple[Annotated[Stage, PlainValidator(_stage)], ...], BeforeValidator(lambda listed: listed or ())]


def labelled(stages: Iterable[Stage], taken: Iterable[str] = ()) -> dict[str, Stage]:
    """Return the stages by their names in the ledger, where a repeated name ends in _2, _3 and so on."""
    used, found = {READ, *taken}, dict[str, Stage]()
    for stage in stages:
        label, repeat = stage.label, 1
        while label in used or label in found:
            repeat += 1
            label = f"{stage.label}_{repeat}"
        found[label] = stage
    return found


class Source(ReadOptions):
    """A source is a set of input files that share a licence and a list of stages."""

    path: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], BeforeValidator(_paths), Field(min_length=1)]
    kind: str = Field("text", description="The kind of text. Filters and cleaners for prose skip `code`.")
    language: str | None = Field(None, description="The documents' language. A `language` stage overrides it.")
    license: str | None = None
    stages: Stages = ()

    @field_validator("format")
    @classmethod
    def _as_reader(cls, format: Any, info: ValidationInfo) -> Any:
        """Return a built-in format's name, or the class of a user's reader."""
        if isinstance(format, str) and ":" in format:
            format = load_named(format, (info.context or {}).get("folder", Path()))
        return None if format is None else checked_format(format)

    @field_validator("language")
    @classmethod
    def _as_code(cls, language: str | None, info: ValidationInfo) -> str | None:
        """Return the language's standard code. A source of code may name a programming language instead."""
        return language_code(language) if language and info.data.get("kind") != "code" else language or None

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, written: Any) -> Any:
        if isinstance(written, str | os.PathLike | list | tuple):
            return {"path": written}
        if not isinstance(written, Mapping):
            return written
        check_options("a source", [*cls.model_fields, "preset"], written)
        written = dict(written)
        if (preset := written.pop("preset", None)) is None:
            return written
        if preset not in preset_names():
            raise OptionError(f'there is no preset "{preset}". {suggest(str(preset), preset_names())}', "preset")
        (brought,) = read_preset(preset)["sources"].values()
        del brought["path"]
        if not isinstance(own := written.get("stages") or [], list | tuple):
            raise OptionError("stages should be a list.", "stages")
        return brought | written | {"stages": [*brought["stages"], *own]}


class Recipe(BaseModel):
    """A recipe lists sources with their own stages, and then the stages that see all sources together."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    sources: dict[Annotated[str, Field(pattern=r"^[^/#]+$")], Source] = Field(min_length=1)
    stages: Stages = ()
    output: Annotated[str, Field(pattern="://")] | Path | None = Field(None, union_mode="left_to_right")
    seed: int = Field(0, ge=0, lt=1 << 63)
    document_format: DocumentFormat = "parquet"
    tokenize: Tokenize | None = None
    mix: Mix | None = None
    budget: Budget = Field(default_factory=Budget)
    check: Gate = Field(default_factory=Gate)
    card: Card = Field(default_factory=Card)

    _folder: Path = PrivateAttr(default_factory=Path)
    _places: Places = PrivateAttr(default_factory=lambda: Places("recipe", {}))

    @model_validator(mode="before")
    @classmethod
    def _has_known_options(cls, written: Any) -> Any:
        if isinstance(written, Mapping):
            check_options("a recipe", cls.model_fields, written)
            if isinstance(written.get("sources"), list | str):
                raise OptionError("each source needs a name, as in sources: {news: {path: news/*.jsonl}}.", "sources")
        return written

    @property
    def folder(self) -> Path:
        """Return the folder at which relative paths start."""
        return self._folder

    def error(self, place: Place, message: str) -> RecipeError:
        return RecipeError(f"{self._places.describe(place)}: {message}")

    def seeded(self, stages: Iterable[Stage]) -> list[Stage]:
        unseeded = [getattr(stage, "seed", 0) is None for stage in stages]
        return [
            stage.with_options(seed=self.seed) if bare else stage for stage, bare in zip(stages, unseeded, strict=True)
        ]

    def resolved(self) -> dict[str, Any]:
        """Return a recipe that repeats this one, with presets and defaults written out."""

        def written(stages: Iterable[Stage]) -> list[dict[str, Any]]:
            return [{stage.recipe_name: stage.written_options()} for stage in self.seeded(stages)]

        sources = {
            name: source.model_dump(mode="json", exclude={"stages", "path"})
            | {
                "path": [pseudonymized(without_credentials(path)) for path in source.path],
                "stages": written(source.stages),
            }
            for name, source in self.sources.items()
        }
        return {
            "seed": self.seed,
            "document_format": self.document_format,
            "sources": sources,
            "stages": written(self.stages),
            "tokenize": self.tokenize and self.tokenize.model_dump(mode="json"),
            "mix": self.mix and self.mix.resolved(),
            **{name: getattr(self, name).model_dump(mode="json") for name in ("budget", "check", "card")},
        }
