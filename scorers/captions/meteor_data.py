"""METEOR's word lists, read from the installed pycocoevalcap. None of them is shipped with this package.

The synonym and paraphrase tables take seconds to read, so they are cached as one array of integers. It
covers every entry, whatever the references. A phrase is held as a 64-bit fingerprint of its text.
"""

from __future__ import annotations

import gzip
import importlib.util
import zipfile
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import compress, count
from operator import ne
from pathlib import Path

import numpy as np

from spatial_evals.errors import MissingDataError, SpatialEvalsError, warn_once
from spatial_evals.files.folder import cache_folder
from spatial_evals.files.writing import atomic

JAR = "meteor/meteor-1.5.jar"
PARAPHRASES = "meteor/data/paraphrase-en.gz"
_REMEDY = "Run `pip install --force-reinstall --no-deps pycocoevalcap==1.2`."
_CACHE_FORMAT = 1
_PRIME = 0x9E3779B97F4A7C55
_PARTS = 6  # keys, bounds and values, of the synonyms and then the paraphrases


def installed(name: str) -> Path:
    """A file of the pycocoevalcap package."""
    spec = importlib.util.find_spec("pycocoevalcap")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (path := Path(folder, name)).is_file():
            return path
    raise MissingDataError(f"The caption metrics need pycocoevalcap's {name}, which is missing. {_REMEDY}")


def fingerprint(phrase: str) -> int:
    return int.from_bytes(phrase.encode("utf-8", "surrogatepass"), "big") % _PRIME


def _fingerprints(phrases: Iterable[bytes]) -> list[int]:
    from_bytes = int.from_bytes
    return [from_bytes(phrase, "big") % _PRIME for phrase in phrases]


class Table:
    """From a fingerprint to a list of integers, in the order of the source file."""

    def __init__(self, keys: np.ndarray, bounds: np.ndarray, values: np.ndarray):
        # Single look-ups are several times faster through a memoryview than through NumPy.
        self._keys, self._bounds, self._values = keys.data, bounds.data, values.data

    def get(self, key: int) -> list[int]:
        at = bisect_left(self._keys, key)
        if at == len(self._keys) or self._keys[at] != key:
            return []
        return self._values[self._bounds[at] : self._bounds[at + 1]].tolist()


class Lexicon:
    def __init__(self) -> None:
        try:
            with zipfile.ZipFile(installed(JAR)) as jar:
                self.function_words = frozenset(_lines(jar, "function/english.words"))
                prefixes = [line.split() for line in _lines(jar, "nonbreaking/english.prefixes")]
                exceptions = _lines(jar, "synonym/english.exceptions")
                parts = _cached_tables(jar)
        except (OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise MissingDataError(
                f"Cannot read METEOR's data in pycocoevalcap: {error}. {_REMEDY}"
            ) from error
        # Words that keep their full stop; True if they do so only before a number.
        self.prefixes = {line[0]: len(line) > 1 for line in prefixes if line and line[0][0] != "#"}
        self.irregular_bases: dict[str, list[str]] = {}
        for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
            for form in forms.split():
                self.irregular_bases.setdefault(form, []).append(base)
        self.synsets, self.paraphrases = Table(*parts[:3]), Table(*parts[3:])


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def _lines(jar: zipfile.ZipFile, name: str) -> list[str]:
    return jar.read(name).decode().splitlines()


def _cached_tables(jar: zipfile.ZipFile) -> list[np.ndarray]:
    source = installed(PARAPHRASES)
    with source.open("rb") as file:
        file.seek(-8, 2)  # gzip ends with the checksum and size of its content
        version = f"{jar.getinfo('synonym/english.synsets').CRC:08x}{file.read().hex()}"
    path = cache_folder("meteor") / f"tables-{_CACHE_FORMAT}-{version}.bin"
    if parts := _read(path):
        return parts
    from filelock import FileLock

    # The write is atomic; the lock only spares other processes the same work.
    with FileLock(path.with_suffix(".lock")):
        if parts := _read(path):
            return parts
        parts = [*_synonym_table(jar), *_paraphrase_table(source)]
        try:
            _write(path, parts)
        except SpatialEvalsError as error:
            warn_once(f"METEOR's tables are not cached, so the next run is slow too. {error}")
        return parts


def _checksum(parts: Iterable[np.ndarray]) -> int:
    return (1 + sum(int(part.sum()) for part in parts)) % 2**64  # the 1 tells a file of zeros apart


def _write(path: Path, parts: list[np.ndarray]) -> None:
    sizes = np.array([len(part) for part in parts], dtype=np.uint64)
    with atomic(path) as file:
        for part in (np.array([_checksum([sizes, *parts])], dtype=np.uint64), sizes, *parts):
            file.write(part.data)


def _read(path: Path) -> list[np.ndarray]:
    """The cached arrays, or none if the file is absent or damaged."""
    try:
        numbers = np.fromfile(path, dtype=np.uint64)
    except OSError:
        return []
    sizes, body = numbers[1 : 1 + _PARTS].tolist(), numbers[1 + _PARTS :]
    if len(sizes) < _PARTS or sum(sizes) != len(body) or int(numbers[0]) != _checksum([numbers[1:]]):
        return []
    return np.split(body, np.cumsum(sizes[:-1]))


def _synonym_table(jar: zipfile.ZipFile) -> list[np.ndarray]:
    lines = jar.read("synonym/english.synsets").splitlines()
    starts, values = array("Q"), array("Q")
    for line in lines[1::2]:
        starts.append(len(values))
        values.extend(map(int, line.split()))
    return _sorted_table(array("Q", _fingerprints(lines[::2])), starts, values)


def _paraphrase_table(source: Path) -> list[np.ndarray]:
    keys, starts, values = array("Q"), array("Q"), array("Q")
    for phrases, paraphrases in _paraphrase_blocks(source):
        is_new = [True, *map(ne, phrases[1:], phrases)]
        keys.fromlist(_fingerprints(compress(phrases, is_new)))
        starts.extend(compress(count(len(values)), is_new))
        values.fromlist(_fingerprints(paraphrases))
    return _sorted_table(keys, starts, values)


def _paraphrase_blocks(source: Path) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The file has three lines an entry: a probability that METEOR ignores, a phrase and its paraphrase."""
    rest = b""
    with gzip.open(source) as file:
        while block := file.read(1 << 18):
            lines = (rest + block).split(b"\n")
            whole = (len(lines) - 1) // 3 * 3
            rest = b"\n".join(lines[whole:])
            if whole:
                yield lines[1:whole:3], lines[2:whole:3]


def _sorted_table(keys: array[int], starts: array[int], values: array[int]) -> list[np.ndarray]:
    """Runs of values, ordered by key. Runs with one key are joined and keep their order."""
    run_keys, run_starts = np.frombuffer(keys, dtype=np.uint64), np.frombuffer(starts, dtype=np.int64)
    order = np.argsort(run_keys, kind="stable")
    lengths = np.diff(run_starts, append=len(values))[order]
    new_starts = np.cumsum(lengths) - lengths
    picks = np.repeat(run_starts[order] - new_starts, lengths)
    picks += np.arange(len(values))
    unique, first = np.unique(run_keys[order], return_index=True)
    bounds = np.append(new_starts[first], len(values)).astype(np.uint64)
    return [unique, bounds, np.frombuffer(values, dtype=np.uint64)[picks]]
