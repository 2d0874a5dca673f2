"""The data folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from spatial_evals.data.revisions import Revisions
from spatial_evals.errors import InputError, MissingDataError, warn_once
from spatial_evals.signature import file_hash

if TYPE_CHECKING:
    from spatial_evals.data.catalogue import DataFile
    from spatial_evals.data.hub import Repository


class DataFolder:
    """Benchmark files by their catalogue names. One that is present is used without any network call."""

    def __init__(self, root: Path | str | None = None, files: Mapping[str, DataFile] | None = None):
        chosen = root or os.environ.get("SPATIAL_EVALS_DATA") or platformdirs.user_data_dir("spatial-evals")
        self.root = Path(chosen).expanduser().absolute()
        self.files = files or {}
        self.revisions = Revisions(self.root)
        self._digests: dict[str, str] = {}

    def find(self, name: str) -> Path | None:
        """The file if it is present, packed with gzip or not."""
        other = name.removesuffix(".gz") if name.endswith(".gz") else f"{name}.gz"
        return next((path for path in (self.root / name, self.root / other) if path.is_file()), None)

    def require(self, name: str) -> Path:
        """The file, downloaded first if it is absent."""
        if path := self.find(name):
            return path
        path, file = self.root / name, self.files.get(name)
        if file is None or not file.origins:
            raise MissingDataError(f"{path} is missing. {file.instructions if file else 'Put it there.'}")
        from spatial_evals.data.download import download  # its HTTP library is slow to import

        download(file, path, revisions=self.revisions)
        return path

    def repository(self, name: str, revision: str | None = None) -> Repository:
        """A hub data set, by default at the revision that the catalogue pins for its files."""
        from spatial_evals.data.hub import Repository

        pins = (
            origin.revision for file in self.files.values() for origin in file.origins if origin.hub == name
        )
        return Repository(name, revision or next(filter(None, pins), None), self.revisions)

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Add to the error about a damaged file how to replace it, as no download overwrites one."""
        try:
            yield
        except InputError as error:
            if any(file.origins and str(self.root / name) in str(error) for name, file in self.files.items()):
                advice = "To download it again, delete it and run `spatial-evals fetch`."
                raise InputError(f"{error} {advice}") from None
            raise

    def digest(self, name: str) -> str:
        """The file's SHA-256, with a warning if that is not the official one."""
        if name not in self._digests:
            path = self.require(name)
            self._digests[name] = file_hash(path)
            if name in self.files and self.files[name].mismatch(path):
                warn_once(
                    f"{path} differs from the official file. It is used, and the signature shows that. "
                    "To get the official one, move it away and run `spatial-evals fetch`."
                )
        return self._digests[name]
