"""Hosts and registered domains of URLs. A URL may lack its scheme, so a bare domain is read as well."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.text.buffers import TEXT, edit_rows, overlay, to_mask
from corpusmill.text.jit import stored_object

_PARTS = (
    r"^\s*(?:(?:[A-Za-z][\w+.-]*:)?//)?(?:[^/?#\\]*@)?(?P<host>\[[\w:.]+\]|[^/?#:\\\s]*)(?::\d*)?"
    r"(?P<path>[/?\\][^#]*|)(?:#.*)?\s*$"
)
_LONGEST_HOST = 255
_ADDRESS = re.compile(r"\[.*|[\d.]+")


def hosts_and_paths(urls: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return hosts (lower case, Punycode, no port) and paths (with their query), or nulls if there is no host."""
    host, path = pc.extract_regex(urls.cast(TEXT), _PARTS).flatten()
    host = plain_hosts(host)
    has_host, nothing = pc.not_equal(host, ""), pa.scalar(None, TEXT)
    return pc.if_else(has_host, host, nothing), pc.if_else(has_host, path, nothing)


def plain_hosts(hosts: pa.Array) -> pa.Array:
    """Return one spelling for each host."""
    hosts = pc.ascii_rtrim(pc.ascii_lower(hosts), ".")
    return overlay(edit_rows(hosts, to_mask(pc.invert(pc.string_is_ascii(hosts))), _punycode), hosts)


def registered_domains(urls: pa.Array) -> pa.Array:
    """Return each URL's domain by the Public Suffix List, such as example.co.kr or kim.github.io, or its IP address."""
    slash = pa.scalar("/", TEXT)
    # A site has many URLs, and the pattern is slow, so it reads each one's start only once.
    starts = pc.binary_join(pc.list_slice(pc.split_pattern(urls.cast(TEXT), "/", max_splits=3), 0, 3), slash)
    starts = starts.dictionary_encode()
    hosts = hosts_and_paths(starts.dictionary)[0].to_pylist()
    return pa.array([host and registered_domain(host) for host in hosts], TEXT).take(starts.indices)


def registered_domain(host: str) -> str:
    return host if _ADDRESS.fullmatch(host) else _public_suffix_list().privatesuffix(host) or host


def _punycode(host: str) -> str:
    with suppress(UnicodeError):
        return host.encode("idna").decode()
    return host.lower()


@cache
def _public_suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return stored_object("public-suffixes", lambda: PublicSuffixList())


def suffixes(hosts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return each host and every domain above it, with the host's row."""
    found, rows = [pa.array([], TEXT)], [np.zeros(0, np.int64)]
    hosts, places = pc.utf8_slice_codeunits(hosts, -_LONGEST_HOST), np.arange(len(hosts))
    while len(places := places[to_mask(hosts.is_valid())]):
        found.append(hosts.drop_null())
        rows.append(places)
        hosts = pc.extract_regex(found[-1], r"^[^.]*\.(?P<above>.*)").flatten()[0]
    return pa.concat_arrays(found), np.concatenate(rows)
