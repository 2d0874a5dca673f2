"""METEOR's synonym and paraphrase tables as arrays of integers, and the file that caches them.

The arrays hold every entry, so one cache serves any references. A text is held as a 64-bit fingerprint.
"""

from __future__ import annotations

import gzip
import mmap
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count
from operator import ne
from pathlib import Path

import numpy as np

from spatial_evals.files.writing import atomic
from spatial_evals.scorers.memo import memoised

FORMAT = 1
_PRIME = 0x9E3779B97F4A7C55
_BUCKET_SHIFT = 48
_SIEVE_SIZE = 8_388_593  # a prime, since a short text's fingerprint is just its bytes
_ARRAYS = 6  # keys, bounds and values, of the synonyms and then the paraphrases


def fingerprint(text: str) -> int:
    return int.from_bytes(text.encode("utf-8", "surrogatepass"), "big") % _PRIME


def phrase_fingerprints(words: Sequence[str], longest: int) -> list[int]:
    """The fingerprints of all runs of words, by start and then by length. Each is made from a shorter one."""
    steps, keys = list(map(_appending, words)), []
    for after, (key, _, _) in enumerate(steps, 1):
        keys.append(key)
        for _, shift, added in steps[after : after + longest - 1]:
            keys.append(key := (key * shift + added) % _PRIME)
    return keys


@memoised
def _appending(word: str) -> tuple[int, int, int]:
    """The word's fingerprint, then the factor and the term that append it to a phrase's."""
    size = len(word.encode("utf-8", "surrogatepass")) + 1
    return fingerprint(word), pow(256, size, _PRIME), fingerprint(f" {word}")


def _fingerprints(texts: Iterable[bytes]) -> list[int]:
    from_bytes = int.from_bytes
    return [from_bytes(text, "big") % _PRIME for text in texts]


class Table:
    """From a fingerprint to a list of integers, in the order of the source file."""

    def __init__(self, keys: np.ndarray, bounds: np.ndarray, values: np.ndarray):
        # Single look-ups are several times faster through a memoryview than through NumPy.
        self._keys, self._bounds, self._values = keys.data, bounds.data, values.data
        # Where the keys with the same leading bits begin, which spares a search most of its steps.
        edges = np.arange((_PRIME >> _BUCKET_SHIFT) + 2, dtype=np.uint64) << np.uint64(_BUCKET_SHIFT)
        self._buckets = np.searchsorted(keys, edges).data
        self._sorted = keys

    @cached_property
    def _sieve(self) -> memoryview:
        """Which remainders some key has."""
        sieve = np.zeros(_SIEVE_SIZE, dtype=np.uint8)
        sieve[(self._sorted % np.uint64(_SIEVE_SIZE)).view(np.int64)] = 1
        return sieve.data

    def may_hold(self, keys: Sequence[int]) -> list[int]:
        """The positions of those of the keys that the table has, and of a few others."""
        sieve = self._sieve
        return [at for at, key in enumerate(keys) if sieve[key % _SIEVE_SIZE]]

    def get(self, key: int) -> Sequence[int]:
        bucket = key >> _BUCKET_SHIFT
        end = self._buckets[bucket + 1]
        at = bisect_left(self._keys, key, self._buckets[bucket], end)
        if at == end or self._keys[at] != key:
            return ()
        return self._values[self._bounds[at] : self._bounds[at + 1]]


def synonym_arrays(content: bytes) -> list[np.ndarray]:
    """From each word to its senses. The file has two lines a word."""
    lines = content.splitlines()
    starts, senses = array("Q"), array("Q")
    for line in lines[1::2]:
        starts.append(len(senses))
        senses.extend(map(int, line.split()))
    return _by_key(array("Q", _fingerprints(lines[::2])), starts, senses)


def paraphrase_arrays(source: Path) -> list[np.ndarray]:
    """From each phrase to the fingerprints of its paraphrases."""
    keys, starts, values = array("Q"), array("Q"), array("Q")
    for phrases, paraphrases in _paraphrase_blocks(source):
        is_new = [True, *map(ne, phrases[1:], phrases)]
        keys.fromlist(_fingerprints(compress(phrases, is_new)))
        starts.extend(compress(count(len(values)), is_new))
        values.fromlist(_fingerprints(paraphrases))
    return _by_key(keys, starts, values)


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


def _by_key(keys: array[int], starts: array[int], values: array[int]) -> list[np.ndarray]:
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


def _checksum(arrays: Iterable[np.ndarray]) -> int:
    return (1 + sum(int(part.sum()) for part in arrays)) % 2**64  # the 1 fails a file of zeros


def write_arrays(path: Path, arrays: Sequence[np.ndarray]) -> None:
    """64-bit integers: a checksum, the arrays' sizes, then the arrays."""
    sizes = np.array([len(part) for part in arrays], dtype=np.uint64)
    with atomic(path) as file:
        for part in (np.array([_checksum([sizes, *arrays])], dtype=np.uint64), sizes, *arrays):
            file.write(part.data)


def read_arrays(path: Path) -> list[np.ndarray]:
    """The cached arrays, or none if the file is absent or damaged."""
    try:
        with path.open("rb") as file:  # mapped, since a copy can take a tenth of the time of scoring
            numbers = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype=np.uint64)
    except (OSError, ValueError):
        return []
    sizes, body = numbers[1 : 1 + _ARRAYS].tolist(), numbers[1 + _ARRAYS :]
    if len(sizes) < _ARRAYS or sum(sizes) != len(body) or int(numbers[0]) != _checksum([numbers[1:]]):
        return []
    return np.split(body, np.cumsum(sizes[:-1]))
