"""Reading text, JSON and YAML as people really save them, within stated limits."""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import charset_normalizer
import yaml

from spatial_evals.errors import InputError, warn_once

MAX_BYTES = 1 << 30  # of one text file, after unpacking
MAX_YAML_BYTES = 1 << 20
MAX_DEPTH = 100  # of nested lists and objects

_BLOCK, _UNMEASURED_BLOCKS = 1 << 22, 16
_PREAMBLE = re.compile(r"(?:\s{0,20}(?:```|//|# )[^\r\n]{0,500}\r?\n){1,50}")
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_ESCAPE = re.compile(rb'\\[\\"]')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def stem_of(path: Path) -> str:
    """The file's name without its suffix, whether it is packed or not."""
    return Path(path.name.removesuffix(".gz")).stem


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content, unpacked if it is gzip."""
    try:
        if path.stat().st_size > limit:
            raise _too_large(path, limit)
        with path.open("rb") as file:
            if file.peek(2)[:2] != b"\x1f\x8b":
                return b"".join(_blocks(file, path, limit))
            packed = file if file.seekable() else io.BytesIO(b"".join(_blocks(file, path, limit)))
            # A few bytes may unpack to any size, so a long content is measured before it is kept.
            stream = gzip.GzipFile(fileobj=packed)
            blocks = _blocks(stream, path, limit)
            kept = list(islice(blocks, _UNMEASURED_BLOCKS))
            if sum(map(len, blocks)):
                stream.seek(sum(map(len, kept)))
                kept += _blocks(stream, path, limit)
            return b"".join(kept)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or truncated gzip file ({error}). Get it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _blocks(stream: io.BufferedIOBase, path: Path, limit: int) -> Iterator[bytes]:
    size = 0
    while block := stream.read(_BLOCK):
        if (size := size + len(block)) > limit:
            raise _too_large(path, limit)
        yield block


def _too_large(path: Path, limit: int) -> InputError:
    units = (("MiB", 1 << 20), ("KiB", 1 << 10), ("bytes", 1))
    stated = next(f"{limit // size:,} {unit}" for unit, size in units if limit % size == 0)
    return InputError(f"{path} holds more than the limit of {stated}. Shorten or split it.")


# Windows-1252 takes nearly any bytes. Another code page comes out as words that no Western language spells,
# as signs within words, or as words without a plain letter; damaged UTF-8 as Ã or Â and a sign.
_ALPHABETS = ("äöüß", "àâäæçèêëîïôöœùûü", "áíñóúü", "àáâãçêíóôõú", "àèìòù", "äåæöøü", "àçèíïòóúü")
_BETWEEN_WORDS = re.compile(r"[\0-`{-\x7f\xa0«„“‘’´–—…•·€£§°±×µ]|[»”©®™²³¼½¾ºª](?![a-zß-ÿ])|(?<![a-z])[¿¡]")
_GARBLED = re.compile(r"(?<![a-zß-ÿ])[×ß-ÿ]{2,}(?![a-zß-ÿ])|[âã][€\xa0-¿]|[°±µ£§´·«][°±µ£§´·×]")


def _is_western(text: str) -> bool:
    words = set(_BETWEEN_WORDS.split(lowered := text.lower()))
    accents = {frozenset(re.sub("[a-zé]", "", word)) for word in words}
    return all(any(map(one.issubset, _ALPHABETS)) for one in accents) and not _GARBLED.search(lowered)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text: UTF-8, UTF-16 or UTF-32, or else a Western language in Windows-1252."""
    return decode(read_bytes(path, limit), path)


def decode(content: bytes, path: Path, code_page: str | None = "cp1252") -> str:
    """The one place where a file's bytes become text. JSON is Unicode by definition, and has no code page."""
    text = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=0,  # with no sample to judge, valid UTF-8 is read as such, however odd a reply looks
        cp_isolation=["utf_8", "utf_16", "utf_32", code_page or "ascii"],
        preemptive_behaviour=False,
    ).best()
    if text is None or (text.encoding == "cp1252" and not _is_western(str(text))):
        raise InputError(
            f"{path} is not UTF-8 text: it is in another code page, or breaks off within a letter. "
            "Save it as UTF-8."
        )
    if text.encoding == "cp1252" and not content.isascii():  # a few words of any code page may look Western
        warn_once(f"{path} is not UTF-8, so it is read as Windows-1252. If that is wrong, save it as UTF-8.")
    return str(text)


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        for key, value in pairs:
            if merged[key] is not value and merged[key] != value:
                raise ValueError(f"the key {key!r} occurs twice with different values")
    return merged


_DECODER = json.JSONDecoder(object_pairs_hook=_without_conflicts)


def _refuse_deep_nesting(text: str) -> None:
    if text.count("[") + text.count("{") > MAX_DEPTH:
        unescaped = _ESCAPE.sub(b"", text.encode("utf-8", "replace"))
        structure = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
        outside_strings = b"".join(structure.split(b'"')[::2])
        steps = (1 if bracket in b"[{" else -1 for bracket in outside_strings)
        if max(accumulate(steps), default=0) > MAX_DEPTH:
            raise ValueError(f"lists and objects are nested more than {MAX_DEPTH} deep")


def parse_json(text: str) -> Any:
    """Like ``json.loads``, but raises ValueError for conflicting keys and deep nesting."""
    _refuse_deep_nesting(text)
    return _DECODER.decode(text)


def unwrapped(text: str) -> str:
    """Without the code fence or the leading comments of a pasted file. Lines keep their numbers."""
    preamble = _PREAMBLE.match(text)
    if preamble is None:
        return text
    rest = text[preamble.end() :]
    if "```" in preamble[0] and rest.rstrip().endswith("```"):
        rest = rest.rstrip()[:-3]
    return "\n" * preamble[0].count("\n") + rest


def parse_json_values(text: str) -> list[Any]:
    """One JSON value, or several in a row, as joining files or ``jq`` leaves them."""
    _refuse_deep_nesting(text)
    values, position = [], 0
    while found := _NEXT_VALUE.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            if text[error.pos : error.pos + 1] in ("]", "}") and text[: error.pos].rstrip().endswith(","):
                raise json.JSONDecodeError("a comma follows the last item", text, error.pos) from None
            raise
        values.append(value)
    return values


def read_json_text(path: Path) -> str:
    return decode(read_bytes(path), path, None)


def read_json(path: Path) -> Any:
    text = read_json_text(path)
    try:
        return parse_json(unwrapped(text))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. If it is truncated, get it again.") from None


def read_yaml(path: Path) -> Any:
    text = read_text(path, MAX_YAML_BYTES)
    try:
        _refuse_deep_nesting(text)
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
