"""Atomic writes: a file appears whole or not at all."""

from __future__ import annotations

import errno
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, BinaryIO

from spatial_evals.errors import SpatialEvalsError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the file system's errors within into a message about this file."""
    try:
        yield
    except OSError as error:
        # Requests' errors are OSErrors too, without a number. A reader that has left is no fault.
        if error.errno in (None, errno.EPIPE):
            raise
        remedy = "Free some space, or choose" if error.errno in NO_ROOM else "Choose"
        raise WriteError(f"Cannot write {path}: {error.strerror}. {remedy} another place.") from error


class WriteError(SpatialEvalsError):
    """A file cannot be written."""


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of ``path`` if the block ends without an error."""
    with writing(path):
        if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:80]}.{uuid.uuid4().hex[:12]}.part")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                try:
                    yield file
                except BaseException:
                    with suppress(OSError):  # what is left to flush must not hide the cause
                        file.close()
                    raise
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


def require_writable(path: Path) -> None:
    """Raise now if a file could not be written there later. Nothing is left behind."""
    with writing(path):
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        tempfile.TemporaryFile(dir=next(filter(os.path.exists, path.absolute().parents))).close()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def to_json(document: Any, indent: int | None = None) -> str:
    """Strict ASCII JSON: NaN and infinities become null, arrays become lists, records become objects."""
    try:
        return json.dumps(document, indent=indent, allow_nan=False, default=_plain)
    except ValueError:
        finite = json.loads(json.dumps(document, default=_plain), parse_constant=lambda _: None)
        return json.dumps(finite, indent=indent)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return str(value) if isinstance(value, Path) else {**value}  # a TypeError for all but a mapping


def write_json(path: Path, document: Any, indent: int | None = None) -> None:
    write_text(path, to_json(document, indent) + "\n")
