"""An error that keeps the whole list of what its message abridges."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from spatial_evals.errors import MissingDataError


class MissingFilesError(MissingDataError):
    """Files are absent. ``files`` has every one, for `check --json`."""

    def __init__(self, message: str, files: Iterable[Path] = ()):
        super().__init__(message)
        self.files = tuple(files)
