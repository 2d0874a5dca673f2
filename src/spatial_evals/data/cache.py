"""The cache folder."""

from __future__ import annotations

import os
import tempfile
from functools import cache
from pathlib import Path

import platformdirs

from spatial_evals.errors import warn_once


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
    warn_once(
        f"Cannot write to the cache {root}, so nothing is kept after this run. Set SPATIAL_EVALS_CACHE."
    )
    folder = Path(_scratch().name) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="spatial-evals-")
