"""Reading a ``.npy`` file of dictionaries without running its pickle.

The four NumPy names that such a file needs are bound to inert stand-ins, and all others are refused.
"""

from __future__ import annotations

import io
import pickle
import pickletools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_bytes
from spatial_evals.scene.scene_json import MAX_OBJECTS

MAX_BYTES = 8 << 20
_MAX_LENGTH = 256  # of one field's list or text


class _Dtype:
    def __init__(self, code: str, *flags: Any):
        self.code, self.order = code, "<"

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]


class _Array:
    def __init__(self, *arguments: Any):
        self.dtype: Any = None
        self.content: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype, _, self.content = state[-3:]

    def values(self) -> list[Any]:
        if isinstance(self.content, list):
            return self.content
        if not re.fullmatch(r"[<>|=][biufU]\d{1,3}", code := self.dtype.order + self.dtype.code):
            raise ValueError("an array holds neither numbers nor text")
        return list(np.frombuffer(self.content, code)[: _MAX_LENGTH + 1].tolist())


class _Scalar(_Array):
    def __init__(self, dtype: _Dtype, content: bytes):
        self.dtype, self.content = dtype, content


_STAND_INS = {
    ("numpy", "ndarray"): _Array,
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): _Scalar,
}


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get((module.replace("._core", ".core"), name))
        if stand_in is None:
            raise ValueError(f"its pickle asks for {module}.{name}, which is never run")
        # A fresh subclass, since a pickle can set attributes on whatever it is given.
        return type(stand_in.__name__, (stand_in,), {})


def read_records(path: Path, fields: Collection[str]) -> list[dict[str, Any]]:
    """These fields of each dictionary, as plain numbers, texts and flat lists."""
    content = read_bytes(path, MAX_BYTES)
    try:
        records = _unpickled(_body(content)).values()
        if len(records) > MAX_OBJECTS:
            raise ValueError(f"it has more than {MAX_OBJECTS:,} records")
        return [{name: _plain(record[name]) for name in fields if name in record} for record in records]
    except Exception as error:  # a damaged pickle raises nearly anything
        raise InputError(f"{path} is not a readable array of objects: {str(error)[:200]}.") from None


def _body(content: bytes) -> bytes:
    stream = io.BytesIO(content)
    length_bytes = 2 if np.lib.format.read_magic(stream) == (1, 0) else 4
    header_length = int.from_bytes(stream.read(length_bytes), "little")
    return content[stream.tell() + header_length :]


def _unpickled(body: bytes) -> _Array:
    for opcode, argument, _ in pickletools.genops(body):
        # The unpickler would allocate a table as long as the largest index.
        if opcode.name.endswith("PUT") and (argument or 0) > len(body):
            raise ValueError("its pickle is damaged")
    array = _InertUnpickler(io.BytesIO(body)).load()
    if not isinstance(array, _Array):
        raise ValueError("it holds no array")
    return array


def _plain(value: Any, nested: bool = False) -> Any:
    if isinstance(value, _Array):
        value = value.values()[0] if isinstance(value, _Scalar) else value.values()
    if isinstance(value, list | tuple) and not nested and len(value) <= _MAX_LENGTH:
        return [_plain(part, nested=True) for part in value]
    if (
        value is None
        or isinstance(value, int | float)
        or (isinstance(value, str) and len(value) <= _MAX_LENGTH)
    ):
        return value
    raise ValueError("a field is not a number, a short text or a flat list")
