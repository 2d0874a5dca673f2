"""The signature: one line that names all that decides a score."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


def short_hash(parts: Iterable[str], length: int = 8) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode("utf-8", "surrogatepass") + b"\0")
    return digest.hexdigest()[:length]


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def with_options(name: str, options: Mapping[str, Any]) -> str:
    """``graph(relations=no,viewer=pose)``, or the bare name when there are no options."""
    listed = ",".join(f"{key}={_spell(value)}" for key, value in sorted(options.items()))
    return f"{name}({listed})" if listed else name


def _spell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "+".join(map(_spell, value)) if isinstance(value, list | tuple) else str(value)


def format_signature(fields: Mapping[str, str]) -> str:
    return "|".join(f"{key}:{value}" for key, value in fields.items())


def interleaved(first: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    """The first's fields, and each further one of the other after the field that it follows there."""
    order = list(first)
    for before, name in zip([None, *other], other, strict=False):
        if name not in order:
            order.insert(order.index(before) + 1 if before else 0, name)
    return {name: first[name] if name in first else other[name] for name in order}
