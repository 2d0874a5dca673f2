"""Files of named tensors: PyTorch's archives, NPZ and JSON. None needs torch, and no pickle is run."""

from __future__ import annotations

import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.files.pickles import read_pickle
from spatial_evals.files.reading import read_json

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
