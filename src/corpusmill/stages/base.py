"""Stages, and the two kinds that see one document at a time. A stage knows nothing of files or processes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

from corpusmill.errors import StageError
from corpusmill.formats.audit_roles import AuditRole
from corpusmill.formats.paths import placed
from corpusmill.keys import code_key, file_sha256
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, to_mask
from corpusmill.user_code import code_of, names_used_by, note_class

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Outputs = dict[str, pa.Array | np.ndarray]
Bound = float | Mapping[str, float] | None

DOCUMENT_COLUMNS = ("id", "text", "source", "kind", "url", "language", "license", "origin", "metadata")


@dataclass(frozen=True)
class Columns:
    """What a stage reads, and what its `compute` returns."""

    reads: Sequence[str] = ("text",)
    edits: Sequence[str] = ()  # document columns; null leaves a value as it is
    measures: Sequence[str] = ()  # numbers, stored in the audit
    labels: Sequence[str] = ()  # strings, stored in the audit
    scores: Sequence[str] = ()  # the measures that are also published, and that later stages may read
    tallies: Sequence[str] = ()  # the measures that the summary adds up
    counters: Mapping[str, int] = field(default_factory=dict)  # scores that corpus stages update, and their start
    decided: Mapping[str, pa.DataType] = field(default_factory=dict)  # scores that come in a verdict's edits
    consults: Sequence[str] = ()  # scores that a corpus stage reads as it decides
    findings: str | None = None  # a label whose distinct lines are counted over the whole corpus, for `report`
    findings_of_kept: bool = False  # count them in the documents that finally stay, not in all that entered
    creates: int = 0  # the most children of a document; child k comes as `text_k` and `metadata_k`, or null

    def __post_init__(self) -> None:
        for name in ("reads", "edits", "measures", "labels", "scores", "tallies", "consults"):
            if isinstance(lone := getattr(self, name), str):  # as ("text") is, with its comma forgotten
                object.__setattr__(self, name, (lone,))


@dataclass(frozen=True)
class Waiver:
    """A waiver spares a document a limit, if another measure is high enough and its label `by` is among `groups`."""

    measure: str
    at_least: float
    by: str
    groups: Sequence[str]

    def spared(self, measure: Callable[[str], pa.Array]) -> np.ndarray:
        """Return which documents are spared, given a function that returns a measure or label by its name."""
        is_listed = to_mask(pc.is_in(measure(self.by), pa.array(self.groups, TEXT)))
        return is_listed & (measure(self.measure).to_numpy(zero_copy_only=False) >= self.at_least)


@dataclass(frozen=True)
class Limit:
    """A condition for staying. A bound may be a mapping, looked up by the label `by`; no entry means no bound."""

    measure: str
    reason: str
    at_least: Bound = None
    at_most: Bound = None
    one_of: Sequence[str] | None = None  # for a label; () removes every document that has the label at all
    by: str | None = None
    value: str | None = None  # with `one_of`: the measure that the ledger shows
    option: str | None = None  # that sets the bound, if its name does not show that; `option.GROUP` sets one entry
    is_date: bool = False  # the measure and the bounds are dates, as the number YYYYMMDD and a fraction of the day
    waiver: Waiver | None = None


def child_suffix(label: str, number: object) -> str:
    """Return what a created document's id and origin add to its parent's. Children count from 1."""
    return f"/{label}-{number}"


def descent(labels: str = r"\w+") -> str:
    """Return a pattern for all that sets a created document's name apart from its first ancestor's."""
    return "(?:" + child_suffix(f"(?:{labels})", r"\d+") + ")+$"


def limit(default: Any, description: str, **checks: Any) -> Any:
    """Declare an option that `compute` does not use, such as a threshold. Changing it reuses the cached measures."""
    return Field(default, description=description, json_schema_extra={"limit": True}, **checks)


def one_or_many(written: Any) -> Any:
    """Return an option's value as a list, so that a lone value may be written without brackets."""
    return written if written is None or isinstance(written, list | tuple | set | frozenset) else [written]


def placed_paths(folder: Path, known: Mapping[str, FieldInfo], options: dict[str, Any]) -> dict[str, Any]:
    def is_path(option: str) -> bool:
        return option in known and Path in (known[option].annotation, *get_args(known[option].annotation))

    return {
        name: placed(folder, value) if is_path(name) and isinstance(value, str) else value
        for name, value in options.items()
    }


class Stage(BaseModel):
    """One step of a recipe. Its fields are its options, their validation and their reference docs."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    title: ClassVar[str]  # as written in a recipe; for a user's class, its name in snake case by default
    uses: ClassVar[Columns] = Columns()
    replaces_text: ClassVar[bool] = False  # it returns every text, so the cache need not hold the raw ones
    cuts_text: ClassVar[bool] = False  # its verdict edits texts
    removes_copies: ClassVar[bool] = False  # each of its removals names the document that stays for it
    pseudonymizes: ClassVar[bool] = False  # personal data in the corpus's ids becomes pseudonyms too
    takes_down: ClassVar[bool] = False  # it is no step: it names documents to withhold from the whole run
    is_paid: ClassVar[bool] = False  # the driver runs it, after an estimate of the whole cost
    audit_role: ClassVar[AuditRole | None] = None  # what the report and the release gate rely on it for
    fingerprint_bits: ClassVar[int | None] = None  # if a duplicate's value is how many of so many bits differ

    name: str | None = limit(None, "Names the stage in the ledger, and prefixes its columns.", pattern=r"^\w+$")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        note_class(cls)
        if code_of(cls) and "title" not in vars(cls):
            cls.title = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuse as pydantic would, but say what to do instead."""
        if name.startswith("_"):
            return super().__setattr__(name, value)
        if name in type(self).model_fields:
            hint = f"Pass {name}=... when you create the stage, or get a copy from with_options({name}=...)"
        else:
            hint = (
                f'Declare an option in the class body, as in "{name}: int = 0", with no __init__. Load a model in a '
                "function with @functools.cache. To count something, return it from compute as a measure"
            )
        raise StageError(f"cannot set {type(self).__name__}.{name}, because stages are read-only. {hint}.")

    @property
    def is_built_in(self) -> bool:
        return code_of(type(self)) is None

    @classmethod
    def built_in_base(cls) -> type["Stage"]:
        """Return the class itself if it is built in, or else the nearest built-in class that it derives from."""
        return next(kind for kind in cls.__mro__ if issubclass(kind, Stage) and code_of(kind) is None)

    @property
    def columns(self) -> Columns:
        return self.uses

    @property
    def recipe_name(self) -> str:
        return self.title if self.is_built_in else f"{type(self).__module__}:{type(self).__name__}"

    def code_key(self) -> Any:
        """Return a hash of the stage's code, or None if that cannot be known, which forbids caching."""
        ours = [code_key(kind.__module__) for kind in type(self).__mro__ if kind.__module__.startswith("corpusmill.")]
        if (code := code_of(type(self))) is None:
            return ours
        return (key := code.key()) and (key, ours, code_key("corpusmill.extend"))

    @property
    def name_models(self) -> list[str]:
        """Return the models by which the stage masks people's names."""
        return []

    def duplicate_finder(self) -> "Stage | None":
        """Return a stage that removes the documents which this one takes for duplicates, if this one deduplicates."""
        return self if self.removes_copies else None

    def check(self) -> None:
        """Raise `RecipeError` if something is missing that only a run needs, such as a key or a price."""

    @property
    def label(self) -> str:
        """Return the stage's name in the ledger."""
        return self.name or self.title

    @property
    def sees_corpus(self) -> bool:
        """Return whether the stage has a `decide` to run once every document has come this far."""
        return False

    @property
    def keeps_fixed_amount(self) -> bool:
        """Return whether it keeps so many documents or tokens, however large its input is."""
        return False

    @property
    def chooses_languages(self) -> bool:
        """Return whether it removes documents for their language, so that losing a whole language is no surprise."""
        return False

    @property
    def wants_gpu(self) -> bool:
        """Return whether `compute` runs a neural model."""
        return False

    def compute(self, batch: Batch) -> Outputs:
        """Return the declared columns, with a value for each document that depends on that document alone."""
        raise NotImplementedError

    def limits(self) -> list[Limit]:
        """Return the conditions for staying. A document's reason for removal is the first that it breaks."""
        return []

    def estimate(self, batch: Batch) -> dict[str, float]:
        """Return the `calls`, `input_tokens`, `output_tokens` and `dollars` that a paid stage would spend."""
        raise NotImplementedError

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        """Return what the audit says about the stage, if it declares findings."""
        raise NotImplementedError

    def notes(self, report: dict[str, Any]) -> list[str]:
        """Return the report in a few lines, for the closing summary."""
        return []

    def published(self, findings: Counter[str]) -> dict[str, str]:
        """Return the text files that go out with the corpus, by name."""
        return {}

    def column_hint(self, column: str) -> str:
        """Return a hint to add to the error that a column which the stage reads does not exist."""
        return ""

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        """Return the written options, with their relative paths starting at the recipe's folder."""
        return placed_paths(folder, cls.model_fields, options)

    def memory(self) -> int:
        """Return the bytes that a worker needs for its models and indexes."""
        return 0

    def source_files(self) -> list[Path]:
        """Return the models and lists that the stage reads, whose content is part of its cache key."""
        return []

    def models(self) -> dict[str, str]:
        """Return a hash of each model that it runs."""
        return {f"{k}/{path.name}" if k else path.name: file_sha256(path) for k, path in enumerate(self.source_files())}

    def written_options(self) -> dict[str, Any]:
        """Return the options that rebuild this stage in a recipe."""
        return self.model_dump(mode="json")

    def with_options(self, **changed: Any) -> Self:
        return type(self)(**self.model_dump(exclude_unset=True) | changed)

    def entries_of(self, option: str) -> Mapping[str, Any] | None:
        """Return the option as a mapping of which `--set` may change one entry, or None if it has a single value."""
        value = self.written_options().get(option)
        return {} if value is None else value if isinstance(value, Mapping) else None

    def identity(self) -> Any:
        """Return all that `compute` depends on, besides the documents and this package's code. None forbids caching."""
        deciding = {name for name, option in type(self).model_fields.items() if option.json_schema_extra}
        if not self.is_built_in:
            deciding -= names_used_by(type(self), "compute")
        return self.model_dump(mode="json", exclude=deciding), self.models()


class Transform(Stage):
    """Edits documents."""


class Filter(Stage):
    """Measures documents, and declares limits on the measures."""

    drop: bool = limit(True, "False keeps every document, and puts the reason in scores.<stage>_reason.")
