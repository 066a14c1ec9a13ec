"""Lists of domains and URLs, as sorted hashes that are built once and mapped from disk by every worker."""

import codecs
import re
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import RecipeError
from corpusmill.formats.archives import is_archive
from corpusmill.formats.files import find_files
from corpusmill.formats.paths import files_under
from corpusmill.formats.stream import Stream, as_utf8, detect_encoding
from corpusmill.keys import code_key, digest, file_sha256
from corpusmill.stages.safety.list_files import Stamp
from corpusmill.text.buffers import TEXT, matches, to_mask
from corpusmill.text.hashing import content_hashes
from corpusmill.text.jit import stored_table
from corpusmill.text.urls import hosts_and_paths, registered_domain, suffixes

_UT1_LISTS = ("domains", "urls")  # its other files hold patterns and notes
_COMMENT_OR_SINK = r"(?m)(?:^|\s)#.*|^[ \t]*(?:[\d.]+|[\da-f]*:[\da-f]*:[\w:%]*)[ \t]+"
_QUOTES_AND_COLUMNS = r'^"|"$|"?[,;][^/]*$'
_PLAIN = r"^[a-z0-9_-]+(?:\.[a-z0-9_-]+)+$"
_HOST = r"^(?:[a-z0-9_-]*(?:\.[a-z0-9_-]+)+|\[.*)$"
_PATH_EDGE = re.compile(r"[/?&]|$")
_HAS_PATHS = np.uint64(1)  # turns a host's hash into a mark that some of its paths are listed
_LONGEST_PATH = 512  # characters of a listed one
_MOST_STRAYS = 0.1  # the share of a list's entries that may be something else, such as localhost


def lists_under(path: Path) -> list[Path]:
    files = files_under(path)
    return [file for file in files if _is_of_ut1(file)] or files


def list_name(file: Path) -> str:
    """Return a list's name, which for UT1's lists is that of their folder."""
    return file.absolute().parent.name if _is_of_ut1(file) else file.name


def _is_of_ut1(file: Path) -> bool:
    return file.name.removesuffix(".gz") in _UT1_LISTS


@lru_cache(512)
def hashes_of(stamp: Stamp) -> np.ndarray:
    file = stamp[0]
    if is_archive(file.name):
        raise RecipeError(f"{file} is an archive. Unpack it, and name the folders of the categories that you want.")
    try:
        return stored_table(f"url-list-{digest(file_sha256(file), code_key(__name__))}", partial(_read, file))
    except OSError as error:
        raise RecipeError(f"cannot read the list {file} ({error.strerror}).") from None


def _read(file: Path) -> np.ndarray:
    parts, strays, first_stray = [np.zeros(0, np.uint64)], 0, None
    for lines in _blocks_of_lines(file):
        cleaned = pc.replace_substring_regex(pa.array([lines], TEXT), _COMMENT_OR_SINK, "")
        entries = pc.ascii_split_whitespace(cleaned).flatten()
        entries = entries.filter(pc.not_equal(entries, ""))
        plain = matches(entries, _PLAIN)
        others, wrong = _spelt_out(entries.filter(~plain))
        keys = pa.concat_arrays([entries.filter(plain), others])
        keys = pc.if_else(pc.starts_with(keys, "www."), pc.utf8_slice_codeunits(keys, 4), keys)
        sites = pc.extract_regex(keys.filter(matches(keys, "[/?]")), "^(?P<host>[^/?]*)").flatten()[0]
        parts += content_hashes(keys)[:, 0].copy(), content_hashes(sites.unique())[:, 0] ^ _HAS_PATHS
        strays, first_stray = strays + len(wrong), first_stray or next(iter(wrong[:1].to_pylist()), None)
    hashes = np.concatenate(parts)
    if strays > _MOST_STRAYS * len(hashes) + 20 or (strays and not len(hashes)):
        raise RecipeError(
            f'{file} has {strays:,} entries that are not domains or URLs, such as "{str(first_stray)[:80]}". '
            "Give a hosts file, or a domain or URL on each line."
        )
    hashes.sort()
    return hashes


def _blocks_of_lines(file: Path) -> Iterator[str]:
    rest = ""
    with closing(Stream(find_files([file.name], file.parent)[0])) as stream:
        for block in codecs.iterdecode(as_utf8(stream.blocks(), None, detect_encoding), "utf-8", "replace"):
            lines, _, rest = (rest + block.replace("\r", "\n")).rpartition("\n")
            yield lines
        if stream.damage:
            raise RecipeError(f"{file} is damaged: {stream.damage}. Download it again.")
    yield rest


def _spelt_out(entries: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the keys of entries that are not plain domains, and the entries that have none."""
    hosts, paths = hosts_and_paths(pc.ascii_ltrim(pc.replace_substring_regex(entries, _QUOTES_AND_COLUMNS, ""), "*"))
    valid, keys = matches(hosts, _HOST), []
    for host, path in zip(hosts.filter(valid).to_pylist(), paths.filter(valid).to_pylist(), strict=True):
        keys += [host, host[1:]] if host.startswith(".") else [host + _plain_path(path).rstrip("/")]
    return pa.array(keys, TEXT), entries.filter(~valid)


def _plain_path(path: str) -> str:
    return unquote(path[:_LONGEST_PATH]).lower()


class Lookup:
    """Some URLs, to be looked for in any number of lists."""

    def __init__(self, urls: pa.Array) -> None:
        self._hosts, self._paths = hosts_and_paths(urls)
        self.has_url = to_mask(self._hosts.is_valid())
        domains, self._rows = suffixes(self._hosts)
        distinct = domains.dictionary_encode()
        self._domains, self._places = content_hashes(distinct.dictionary)[:, 0], distinct.indices.to_numpy()

    def rows_in(self, hashes: np.ndarray) -> np.ndarray:
        """Return the rows of the URLs that a list covers. Only the few under a listed domain are looked at in full."""
        named = _among(self._domains, hashes) | _among(self._domains ^ _HAS_PATHS, hashes)
        suspects = np.unique(self._rows[named[self._places]])
        keys, rows = _keys_of(self._hosts.take(suspects), self._paths.take(suspects))
        return suspects[rows[_among(keys, hashes)]]


def _among(keys: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    return np.searchsorted(hashes, keys, "right") > np.searchsorted(hashes, keys)


def _keys_of(hosts: pa.Array, paths: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of each entry that would cover a URL, and that URL's row."""
    keys, counts = [], []
    for host, path in zip(hosts.to_pylist(), paths.to_pylist(), strict=True):
        covering = list(_covering(host, _plain_path(path)))
        keys += covering
        counts.append(len(covering))
    return content_hashes(pa.array(keys, TEXT))[:, 0], np.repeat(np.arange(len(hosts)), counts)


def _covering(host: str, path: str) -> Iterator[str]:
    """Yield the entries that would cover a URL. A shared domain, such as github.io, needs a leading dot for that."""
    labels, owned = host[-255:].split("."), registered_domain(host).count(".") + 1
    for size in range(1, len(labels) + 1):
        yield ("." if size < owned else "") + ".".join(labels[-size:])
    yield from (host.removeprefix("www.") + path[: edge.start()] for edge in _PATH_EDGE.finditer(path, 1))
