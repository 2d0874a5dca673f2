"""The cache folder, and the locks in it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from spatial_evals.errors import inform
from spatial_evals.signature import short_hash

if TYPE_CHECKING:
    from filelock import BaseFileLock


def cache_folder(name: str) -> Path:
    """A folder for one kind of cached file. It exists and can be written to."""
    root = os.environ.get("SPATIAL_EVALS_CACHE") or platformdirs.user_cache_dir("spatial-evals")
    folder = Path(root).expanduser().absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    inform(f"Cannot write to the cache {root}, so nothing is kept after this run. Set SPATIAL_EVALS_CACHE.")
    folder = Path(_scratch().name) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def lock(path: Path) -> BaseFileLock:
    """Makes other threads and processes that want to write there wait, so that they find the work done."""
    from filelock import FileLock

    return FileLock(cache_folder("locks") / f"{short_hash([str(path.resolve())], 16)}.lock")


@contextmanager
def sparing_lock(path: Path, timeout: float = -1) -> Iterator[None]:
    """Only spares others the work of making a file. Its write is atomic, so the lock may fail or time out."""
    from filelock import FileLock

    beside = FileLock(path.with_suffix(".lock"), timeout)
    with suppress(OSError, NotImplementedError):
        path.parent.mkdir(exist_ok=True)
        beside.acquire()
    try:
        yield
    finally:
        beside.release()
        with suppress(OSError):
            path.with_suffix(".lock").unlink()


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="spatial-evals-")
