"""Finds each document's licence, and follows it through to the corpus's intended use."""

from collections import Counter
from functools import cache, partial
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, field_validator

from corpusmill.errors import suggest
from corpusmill.formats.licences import UNKNOWN
from corpusmill.formats.spreadsheets import csv_text
from corpusmill.stages.base import Columns, Filter, Limit, Outputs, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import field_at
from corpusmill.stages.safety import licence_terms as terms
from corpusmill.stages.safety.page_fields import READS, as_list, fields_by_row
from corpusmill.text.buffers import TEXT
from corpusmill.text.html.constants import LICENCE_URLS
from corpusmill.text.masking import masked
from corpusmill.text.urls import hosts_and_paths

_USUAL_FIELDS = ("license", "licence", "licenses", "license_url", "metadata.license", "라이선스")
_REPOSITORY_FIELDS = ("repo_name", "max_stars_repo_name", "repository")
_NOTES_SHOWN = 5
_GROUP_NAMES = ", ".join(terms.GROUPS)
Names = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]


class Chain(msgspec.Struct, array_like=True, frozen=True):
    """Holds all that decides a document's terms of use: its source, its licence and the model that wrote it."""

    source: str
    license: str
    model: str | None  # empty for generated text that does not name its model
    credit: str  # a site or repository, where the licence asks for one


class License(Filter):
    """Find each document's licence, report conflicts with the intended use, and write ATTRIBUTION.csv.

    The licence comes from a field of the record, else from the page's Creative Commons link, else from the source's
    `license`. It is published as an SPDX expression.
    """

    title = "license"
    audit_role = "licensing"
    uses = Columns(
        reads=(*READS, "license", "source", "kind", "url"),
        edits=("license",),
        labels=("not_allowed", "conflict", "unknown"),
        findings="chain",
        findings_of_kept=True,
    )

    use: terms.Use = Field("commercial", description="How the corpus, and the models trained on it, will be used.")
    allow: Names | None = Field(
        None,
        min_length=1,
        description=f"Keep only these licences: SPDX ids, patterns such as CC-BY-?.0, or the groups {_GROUP_NAMES}.",
    )
    remove: Annotated[tuple[Literal["conflict", "unknown"], ...], BeforeValidator(one_or_many)] = limit(
        (), "The findings whose documents are removed. By default, they are only reported."
    )
    field: str | None = Field(
        None, description="The metadata field with the licence. By default, `license` and similar names are tried."
    )
    model_terms: dict[str, str] = Field(
        {}, description="The licence of the text that each generating model writes, as in {Qwen3-8B: Apache-2.0}."
    )

    @field_validator("allow")
    @classmethod
    def _are_known(cls, written: tuple[str, ...] | None) -> tuple[str, ...] | None:
        names = written and tuple(name if name in terms.GROUPS else terms.as_spdx(name) for name in written)
        for name in names or ():
            is_pattern = "*" in name or "?" in name or name.startswith("LicenseRef-")
            if not (is_pattern or name in terms.GROUPS or terms.groups_of(name)):
                cure = suggest(name, (*terms.GROUPS, "MIT", "Apache-2.0", "BSD-3-Clause", "CC-BY-4.0"))
                raise ValueError(f'has "{name}", which is not an SPDX id or a licence group. {cure}')
        return names

    def compute(self, batch: Batch) -> Outputs:
        chains, places = self._chains(batch)
        judge = cache(self._judge)
        verdicts = [judge(chain.license, chain.model) for chain in chains]
        outputs: dict[str, Any] = {name: [verdict.get(name) for verdict in verdicts] for name in self.uses.labels}
        outputs["license"] = [None if chain.license == UNKNOWN else chain.license for chain in chains]
        outputs["chain"] = map(msgspec.json.encode, chains)
        return {name: pa.array(values, TEXT).take(places) for name, values in outputs.items()}

    def limits(self) -> list[Limit]:
        return [Limit(label, f"license_{label}", one_of=()) for label in ("not_allowed", *self.remove)]

    def _chains(self, batch: Batch) -> tuple[list[Chain], np.ndarray]:
        """Return the distinct combinations of licence, model and credit, and the index of each document among them."""
        names = (*self._paths, *(path.rpartition(".")[2] for path in self._paths), "model", *_REPOSITORY_FIELDS)
        records, numbers = fields_by_row(batch, names), dict[Chain, int]()
        columns = [batch[name] for name in ("source", "kind", "license")] + [hosts_and_paths(batch["url"])[0]]
        rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
        chains = list(map(cache(partial(self._chain, {})), rows))
        for row, fields in records.items():
            chains[row] = self._chain(fields, rows[row])
        places = np.array([numbers.setdefault(chain, len(numbers)) for chain in chains], np.int64)
        # Records' own words are about to reach the audit.
        words = list({word for chain in numbers for word in (chain.license, chain.model, chain.credit) if word})
        safe = dict(zip(words, masked(pa.array(words, TEXT)).to_pylist(), strict=True))
        return [
            Chain(c.source, safe.get(c.license, UNKNOWN), c.model and safe[c.model], c.credit and safe[c.credit])
            for c in numbers
        ], places

    @property
    def _paths(self) -> tuple[str, ...]:
        return (*((self.field,) if self.field else _USUAL_FIELDS), LICENCE_URLS)

    def _chain(self, fields: dict[str, Any], columns: tuple[Any, ...]) -> Chain:
        (source, kind, known, host), stated = columns, _first(fields, self._paths)
        if kind == "code" and known and not self.field:  # clean_code has weighed the fields against the header
            stated = []
        licence = terms.all_of(stated or [known or UNKNOWN])
        model = "".join(_first(fields, ("model",))[:1]) if kind == "synthetic" else None
        credit = "".join(_first(fields, _REPOSITORY_FIELDS)[:1]) or host or ""
        return Chain(source, licence, model, credit if _asks_for_credit(licence) else "")

    def _judge(self, licence: str, model: str | None) -> dict[str, str]:
        problems = [terms.licence_problem(licence, self.use)]
        if model in self.model_terms:
            stated = terms.licence_problem(self.model_terms[model], self.use)
            problems.append(stated and stated._replace(cause=f"{model} wrote it, and {stated.cause}"))
        elif model is not None:
            problems.append(terms.model_problem(model, self.use))
        verdict: dict[str, str] = {}
        for kind, cause in filter(None, problems):
            verdict[kind] = f"{verdict[kind]}; {cause}" if kind in verdict else cause
        if self.allow and not terms.satisfies(licence, lambda name: terms.is_among(name, self.allow or ())):
            verdict["not_allowed"] = licence
        return verdict

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        counts = Counter[tuple[str, str, str | None]]()
        for chain, count in _counted(findings):
            counts[chain.source, chain.license, chain.model] += count
        chains, named = [], {"conflict": Counter[str](), "unknown": Counter[str]()}
        for (source, licence, model), count in counts.items():
            verdict = self._judge(licence, model)
            chains.append({"source": source, "license": licence, "model": model, "documents": count, **verdict})
            for kind in named.keys() & verdict.keys():
                named[kind][f"{source}: {verdict[kind]}"] += count
        conflicts, unknown = (
            [f"{cause} ({n:,} document{'s' * (n > 1)})" for cause, n in found.most_common()] for found in named.values()
        )
        return {"use": self.use, "chains": chains, "conflicts": conflicts, "unknown": unknown}

    def notes(self, report: dict[str, Any]) -> list[str]:
        lines = [f"Conflicts with {self.use} use: {line}." for line in report["conflicts"]]
        lines += [f"Unknown terms: {line}." for line in report["unknown"]]
        more = len(lines) - _NOTES_SHOWN
        return lines[:_NOTES_SHOWN] + [f"Further findings in audit/{self.label}.json: {more:,}."] * (more > 0)

    def published(self, findings: Counter[str]) -> dict[str, str]:
        rows = [(chain.source, chain.credit, chain.license, chain.model, count) for chain, count in _counted(findings)]
        table = csv_text([("source", "credit", "license", "generated_by", "documents"), *rows])
        return {f"ATTRIBUTION{f'-{self.name}' if self.name else ''}.csv": table}


def _counted(findings: Counter[str]) -> list[tuple[Chain, int]]:
    return [(msgspec.json.decode(line, type=Chain), count) for line, count in sorted(findings.items())]


def _first(fields: dict[str, Any], paths: tuple[str, ...]) -> list[str]:
    return next((values for path in paths if fields and (values := as_list(field_at(fields, path)))), [])


@cache
def _asks_for_credit(licence: str) -> bool:
    return licence != UNKNOWN and not terms.satisfies(licence, lambda name: terms.is_among(name, ("public-domain",)))
