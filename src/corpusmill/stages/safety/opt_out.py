"""Honours publishers' refusals of AI training. Nothing is fetched."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field, field_validator

from corpusmill.errors import RecipeError
from corpusmill.formats.paths import files_under
from corpusmill.formats.warc import ROBOTS_HEADER, SITE_RULES, TDM_HEADER, SiteFile
from corpusmill.keys import digest, file_sha256
from corpusmill.stages.base import Columns, Limit, Outputs, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import Channel, Emission, Records, shard_start
from corpusmill.stages.corpus import CorpusStage, Dataset, Decision, Emissions, ShardView
from corpusmill.stages.safety.list_files import ListFilter, Paths
from corpusmill.stages.safety.page_fields import READS, as_list, fields_by_row
from corpusmill.stages.safety.site_rules import Sites, addresses, holds_rules, read_site_files, site_files
from corpusmill.text.buffers import TEXT, equals
from corpusmill.text.hashing import content_hashes
from corpusmill.text.html.constants import META_ROBOTS, META_TDM
from corpusmill.text.urls import hosts_and_paths

TRAINING_AGENTS = (
    "GPTBot", "ClaudeBot", "anthropic-ai", "CCBot", "Google-Extended", "Applebot-Extended", "Meta-ExternalAgent",
    "Bytespider", "AI2Bot", "cohere-training-data-crawler",
)  # fmt: skip
# A name before a colon addresses what follows to one agent, unless it is a directive that takes a value.
_DIRECTIVE = re.compile(r"(?:max-[\w-]+|unavailable_after)\s*:[^,]*|([\w*-]+)\s*(:)?")
_FILES_A_TASK = 256  # that are saved one by one

_FILES, _SITES = Channel("rule files by site", ["file"]), Channel("shards by site", ["shard"])
_ANSWERS = Channel("rule files for a shard", ["file"], "document")
_REFUSED = Channel("refused pages", ["value", "reason"], "document")


class OptOut(ListFilter, CorpusStage):
    """Remove pages whose publisher opts out of AI training, by `noai`, a TDM reservation or robots.txt.

    It reads each page's headers and meta tags, and the robots.txt and tdmrep.json files in the crawl or in `robots`. It
    fetches nothing.
    """

    title = "opt_out"
    uses = Columns(reads=READS, labels=("directive", "tdm_reservation"))

    crawl: bool = limit(True, "Read the robots.txt and tdmrep.json responses in the sources' own WARC files.")
    robots: Paths = limit(
        (),
        "More robots.txt files: WARC files such as Common Crawl's, or folders of WARC files or of files "
        "named like example.com.txt.",
    )
    agents: Annotated[tuple[Annotated[str, Field(pattern=r"^[\w-]+$")], ...], BeforeValidator(one_or_many)] = Field(
        TRAINING_AGENTS,
        min_length=1,
        description="The crawler names to check. A page is removed if it is closed to any of them.",
    )
    noindex: bool = Field(
        False, description="Also treat a plain `noindex`, which is meant for search engines, as an opt-out."
    )

    @field_validator("robots")
    @classmethod
    def _hold_rules(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        for path in paths:
            if not any(map(holds_rules, files_under(path))):
                raise ValueError(
                    f"names {path}, where no file says which site it is for. "
                    "Give WARC files, or name each file as example.com.txt or example.com/robots.txt"
                )
        return paths

    @property
    def sees_corpus(self) -> bool:
        return self.crawl or bool(self.robots)

    def source_files(self) -> list[Path]:
        return [file for path in self.robots for file in files_under(path) if holds_rules(file)]

    def models(self) -> dict[str, str]:
        """Return one hash for all the saved rules, since there may be a file for each site."""
        files = [
            (file.parts[-3:] if file.suffix == ".json" else file.parts[-2:], file_sha256(file))
            for file in self.source_files()
        ]
        return {"robots": digest(files)} if files else {}

    def compute(self, batch: Batch) -> Outputs:
        directives, reservations = np.full((2, len(batch)), None)
        for row, fields in fields_by_row(batch, (ROBOTS_HEADER, META_ROBOTS, TDM_HEADER, META_TDM)).items():
            lines = as_list(fields.get(ROBOTS_HEADER)) + as_list(fields.get(META_ROBOTS))
            directives[row] = next(filter(None, map(self._refusal, lines)), None)
            stated = as_list(fields.get(META_TDM)) + as_list(fields.get(TDM_HEADER))  # the page overrides its header
            reservations[row] = next((value for value in stated if value in ("0", "1")), None)
        return {"directive": pa.array(directives, TEXT), "tdm_reservation": pa.array(reservations, TEXT)}

    def limits(self) -> list[Limit]:
        return [Limit("directive", "noai", one_of=()), Limit("tdm_reservation", "tdm_reservation", one_of=("0",))]

    def _refusal(self, line: str) -> str | None:
        agent, ours = None, {name.lower() for name in self.agents}
        for word, colon in _DIRECTIVE.findall(line.lower()):
            if colon:
                agent = None if word in ("*", "robots") else word
            elif agent in ours and word in ("noai", "noindex", "none"):
                return f"{agent}: {word}"
            elif agent is None and (word == "noai" or (self.noindex and word in ("noindex", "none"))):
                return word
        return None

    def decide(self, dataset: Dataset) -> Decision:
        """Return the refused pages. Each shard receives the files of its sites, and then judges its own pages."""
        given = dataset.map_items(_send_saved, _in_tasks(self.source_files()))[_FILES]
        if self.robots and not given:
            raise RecipeError(f"{self.label}.robots holds no robots.txt. Common Crawl's are in its robotstxt folders.")
        sent = dataset.map(self._send_sites, even_if_empty=True)
        answers = dataset.reduce(_answer, dataset.merge(_FILES, given, sent[_FILES]), sent[_SITES])[_ANSWERS]
        return Decision(dataset.join_shards(self._judge, answers)[_REFUSED], "robots_txt")

    def _send_sites(self, shard: ShardView) -> Emissions:
        sites = np.unique(_site_keys(shard.column("url")))
        yield _SITES.emit(sites, shard=np.repeat(shard_start(shard.documents[:1]), len(sites)))
        if self.crawl:
            yield _by_site(site_files(shard.unread(SITE_RULES, "metadata")))

    def _judge(self, shard: ShardView, files: Records) -> Emissions:
        sites, pages = (
            Sites(site_files(files.arrow("file"))),
            addresses(shard.column("url").cast(TEXT).fill_null("").to_pylist()),
        )
        permitted = equals(shard.output("tdm_reservation"), "0")
        reasons = [
            "robots_txt"
            if sites.forbids(page, self.agents)
            else "tdm_reservation"
            if not free and sites.reserves(page)
            else None
            for page, free in zip(pages, permitted, strict=True)
        ]
        rows = np.flatnonzero(np.array(reasons, bool))
        removed = {"value": np.full(len(rows), np.nan), "reason": pa.array(reasons, TEXT).take(rows)}
        yield _REFUSED.emit(shard.documents[rows], **removed)


def _site_keys(urls: pa.Array) -> np.ndarray:
    """Return a hash of each URL's site. It ignores the scheme and www, between which robots.txt is often redirected."""
    return content_hashes(pc.replace_substring_regex(hosts_and_paths(urls)[0].fill_null(""), r"^www\.", ""))[:, 0]


def _in_tasks(files: list[Path]) -> list[Sequence[Path]]:
    small = [file for file in files if ".warc" not in file.name]
    groups = [small[start : start + _FILES_A_TASK] for start in range(0, len(small), _FILES_A_TASK)]
    return [*groups, *([file] for file in files if ".warc" in file.name)]


def _send_saved(paths: Sequence[Path]) -> Emissions:
    yield _by_site([file for path in paths for file in read_site_files(path)])


def _by_site(files: list[SiteFile]) -> Emission:
    keys = _site_keys(pa.array([file.url for file in files], TEXT))
    return _FILES.emit(keys, file=pa.array(map(msgspec.json.encode, files), TEXT))


def _answer(files: Records, sites: Records) -> Emissions:
    if files.table is None or sites.table is None:
        return
    joined = sites.table.join(files.table, "key", join_type="inner", use_threads=False)
    yield _ANSWERS.emit(joined["shard"].to_numpy(), file=joined["file"])
