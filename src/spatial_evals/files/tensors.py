"""Files of named tensors: PyTorch's archives, NPZ and JSON. None needs torch, and no pickle is run.

No name in a pickle is imported or called. The few that NumPy and PyTorch use to store arrays are answered
by the plain functions here, and any other is refused.
"""

from __future__ import annotations

import pickle
import struct
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.reading import MAX_DEPTH, read_json

MAX_BYTES = 64 << 30  # of one archive's content

_BFLOAT16 = "bfloat16"
_STORAGES = {
    "Double": "f8",
    "Float": "f4",
    "Half": "f2",
    "BFloat16": _BFLOAT16,
    "Long": "i8",
    "Int": "i4",
    "Short": "i2",
    "Char": "i1",
    "Byte": "u1",
    "Bool": "?",
}


class _DType:
    def __init__(self, code: str, *flags: Any):
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biufOSU":
            raise ValueError(f"arrays of {self.dtype} are not read")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    value: Any = None

    def __init__(self, *placeholders: Any):
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, is_fortran, content = state[-4:]
        self.value = (
            list(content) if kind.dtype.kind == "O" else _from_bytes(content, kind, shape, "CF"[is_fortran])
        )


def _from_bytes(content: bytes, kind: _DType, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(content, kind.dtype).reshape(shape, order=order)  # which refuses arrays of objects


class _Dictionary(dict[Any, Any]):
    """An OrderedDict, which may carry attributes."""


_PLAIN_DATA: dict[tuple[str, str], Callable[..., Any]] = {
    ("collections", "OrderedDict"): _Dictionary,
    ("_codecs", "encode"): lambda text, encoding: str.encode(text, "latin-1"),  # bytes in protocol 2
    ("__builtin__", "bytes"): lambda: b"",
    ("numpy", "dtype"): _DType,
    ("numpy", "ndarray"): _Array,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): lambda kind, content: _from_bytes(content, kind, (), "C").item(),
    ("numpy.core.numeric", "_frombuffer"): _from_bytes,
}


class _StandIn:
    """What a name in the file refers to. Unlike a class or a function, the file cannot alter it."""

    __slots__ = ("_function",)

    def __init__(self, function: Callable[..., Any]):
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __setstate__(self, state: Any) -> None:
        raise ValueError("it alters a function")


class _Reader(pickle.Unpickler):
    def __init__(
        self, file: IO[bytes], names: Mapping[tuple[str, str], Any], stored: Callable[[Any], Any] | None
    ):
        super().__init__(file)
        self._names = {**_PLAIN_DATA, **names}
        self._stored = stored

    def find_class(self, module: str, name: str) -> Any:
        found = self._names.get((module.replace("numpy._core", "numpy.core"), name))
        if found is None:
            raise ValueError(f"it refers to {module}.{name}, which is not plain data and is never run")
        return _StandIn(found) if callable(found) else found

    def persistent_load(self, reference: Any) -> Any:
        if self._stored is None:
            raise ValueError("it refers to data outside itself")
        return self._stored(reference)


def read_pickle(
    file: IO[bytes],
    description: str,
    names: Mapping[tuple[str, str], Any] | None = None,
    stored: Callable[[Any], Any] | None = None,
) -> Any:
    """Plain values and numeric arrays. An array of objects becomes a flat list."""
    try:
        return _finished(_Reader(file, names or {}, stored).load(), 0, {})
    except Exception as error:  # a damaged pickle can raise almost anything
        raise InputError(
            f"Cannot read {description}: {error or type(error).__name__}. Get it again."
        ) from None


def _finished(value: Any, depth: int, done: dict[int, Any]) -> Any:
    if not isinstance(value, _Array | dict | list | tuple):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if id(value) not in done:  # a pickle may refer to one list many times
        if isinstance(value, _Array):
            done[id(value)] = _finished(value.value, depth + 1, done)
        elif isinstance(value, dict):
            done[id(value)] = {key: _finished(part, depth + 1, done) for key, part in value.items()}
        else:
            done[id(value)] = [_finished(part, depth + 1, done) for part in value]
    return done[id(value)]


@dataclass(frozen=True, eq=False)
class BFloat16Array:
    """NumPy lacks this type. Indexing is free; ``np.asarray`` widens the part that is needed."""

    bits: np.ndarray

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, index: Any) -> BFloat16Array:
        return BFloat16Array(self.bits[index])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(np.asarray(self.bits, np.uint32) << 16).view(np.float32).astype(dtype or np.float32)


def read_tensors(path: Path) -> Any:
    """The file's dictionary. A PyTorch file's tensors are mapped, not loaded."""
    if path.suffix in (".json", ".gz"):
        return read_json(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it holds more than the limit of {MAX_BYTES >> 30} GiB")
            if index := next((name for name in archive.namelist() if name.endswith("/data.pkl")), None):
                return _read_torch(path, archive, index)
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path}: {error}. It must be a whole file from torch.save (PyTorch 1.6 or later), "
            "an NPZ file without pickles, or JSON."
        ) from None


def _read_torch(path: Path, archive: zipfile.ZipFile, index: str) -> Any:
    def storage(reference: tuple[Any, ...]) -> tuple[np.ndarray, bool]:
        _, code, key, _, _ = reference
        member = archive.getinfo(f"{index.removesuffix('data.pkl')}data/{key}")
        dtype = np.dtype("u2" if code == _BFLOAT16 else code)
        if code not in _STORAGES.values():
            raise ValueError("a tensor has an unknown type")
        if member.compress_type != zipfile.ZIP_STORED or not member.file_size:
            return np.frombuffer(archive.read(member), dtype), code == _BFLOAT16
        shape = (member.file_size // dtype.itemsize,)
        return np.memmap(path, dtype, "r", _content_offset(path, member), shape), code == _BFLOAT16

    names: dict[tuple[str, str], Any] = {
        ("torch", f"{name}Storage"): code for name, code in _STORAGES.items()
    }
    names["torch._utils", "_rebuild_tensor_v2"] = _tensor
    names["torch._utils", "_rebuild_parameter"] = lambda tensor, *flags: tensor
    names["torch", "Size"] = tuple
    with archive.open(index) as file:
        return read_pickle(file, str(path), names, storage)


def _content_offset(path: Path, member: zipfile.ZipInfo) -> int:
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        name_length, extra_length = struct.unpack("<HH", file.read(4))
    return member.header_offset + 30 + name_length + extra_length


def _tensor(storage: tuple[np.ndarray, bool], offset: int, shape: Any, strides: Any, *flags: Any) -> Any:
    values, is_bfloat16 = storage
    size = values.itemsize
    # This constructor checks that the view stays inside its buffer.
    array = np.ndarray(shape, values.dtype, values, offset * size, [stride * size for stride in strides])
    if array.nbytes > MAX_BYTES:
        raise ValueError(f"a tensor is larger than the limit of {MAX_BYTES >> 30} GiB")
    return BFloat16Array(array) if is_bfloat16 else array
