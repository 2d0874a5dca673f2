"""METEOR's word lists, read from the installed pycocoevalcap. None of them is shipped with this package."""

from __future__ import annotations

import importlib.util
import zipfile
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from spatial_evals.data.cache import cache_folder, sparing_lock
from spatial_evals.errors import MissingDataError, SpatialEvalsError, inform
from spatial_evals.scorers.captions import meteor_tables
from spatial_evals.scorers.captions.meteor_tables import Table

JAR = "meteor/meteor-1.5.jar"
PARAPHRASES = "meteor/data/paraphrase-en.gz"
_REMEDY = "Run `pip install --force-reinstall --no-deps pycocoevalcap==1.2`."
_SYNSETS = "synonym/english.synsets"


def installed(name: str) -> Path:
    """A file of the pycocoevalcap package."""
    spec = importlib.util.find_spec("pycocoevalcap")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (path := Path(folder, name)).is_file():
            return path
    raise MissingDataError(f"The caption metrics need pycocoevalcap's {name}, which is missing. {_REMEDY}")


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
    """The two large tables take seconds to read, so they are converted once."""
    source = installed(PARAPHRASES)
    with source.open("rb") as file:
        file.seek(-8, 2)  # gzip ends with the checksum and size of its content
        version = f"{meteor_tables.FORMAT}-{jar.getinfo(_SYNSETS).CRC:08x}{file.read().hex()}"
    path = cache_folder("meteor") / f"tables-{version}.bin"
    if arrays := meteor_tables.read_arrays(path):
        return arrays
    with sparing_lock(path, timeout=120):
        if arrays := meteor_tables.read_arrays(path):
            return arrays
        arrays = meteor_tables.synonym_arrays(jar.read(_SYNSETS)) + meteor_tables.paraphrase_arrays(source)
        try:
            meteor_tables.write_arrays(path, arrays)
        except SpatialEvalsError as error:
            inform(f"METEOR's tables are not cached, so the next run is slow too. {error}")
        return arrays
