"""Removes documents by where they came from."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationInfo, field_validator

from corpusmill.stages.base import Columns, Limit, Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.safety.list_files import ListFilter, Paths, stamps
from corpusmill.stages.safety.url_lists import Lookup, hashes_of, list_name, lists_under
from corpusmill.text.buffers import TEXT


class UrlFilter(ListFilter):
    """Remove documents whose URL is on a block list: UT1's folders, hosts files, or a domain or URL on each line.

    A listed domain includes its subdomains, and a listed URL includes the paths below it. Documents with no URL are
    kept and counted.
    """

    title = "url_filter"
    uses = Columns(reads=("url",), labels=("blocked_by",), measures=("unlisted", "no_url"), tallies=("no_url",))

    block: Paths = Field((), description="Block lists, as files or folders. The ledger names the list that matched.")
    allow: Paths = Field(
        (),
        validate_default=True,
        description="Lists of exceptions to `block`. Without `block`, every URL that is not listed here is removed.",
    )

    @field_validator("block", "allow")
    @classmethod
    def _have_entries(cls, paths: tuple[Path, ...], info: ValidationInfo) -> tuple[Path, ...]:
        if info.field_name == "allow" and not paths and info.data.get("block") == ():
            raise ValueError("or block must name a list, as in url_filter: {block: blacklists/adult}")
        for path in paths:
            if not sum(len(hashes_of(stamp)) for stamp in stamps(lists_under(path))):
                raise ValueError(f"names {path}, which lists no domain or URL")
        return paths

    def source_files(self) -> list[Path]:
        return _files(self.block) + _files(self.allow)

    def compute(self, batch: Batch) -> Outputs:
        urls = Lookup(batch["url"])
        blocked_by, allowed = np.full(len(batch), None), np.zeros(len(batch), bool)
        for file in reversed(_files(self.block)):
            blocked_by[urls.rows_in(hashes_of(*stamps([file])))] = list_name(file)
        for file in _files(self.allow):
            allowed[urls.rows_in(hashes_of(*stamps([file])))] = True
        unlisted = urls.has_url & ~allowed & (not self.block)
        return {"blocked_by": pa.array(blocked_by, TEXT, mask=allowed), "unlisted": unlisted, "no_url": ~urls.has_url}

    def limits(self) -> list[Limit]:
        return [Limit("blocked_by", "blocked_url", one_of=()), Limit("unlisted", "url_not_allowed", at_most=0)]


def _files(paths: tuple[Path, ...]) -> list[Path]:
    return [file for path in paths for file in lists_under(path)]
