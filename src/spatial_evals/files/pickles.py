"""Reading the data in a pickle without running it.

No name in the file is imported or called. The few that NumPy and PyTorch use to store arrays are
answered by the plain functions here, and any other is refused.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.reading import MAX_DEPTH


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
