"""The data folder's record of which revision of a hub data set each download came from."""

from __future__ import annotations

import re
from pathlib import Path

from spatial_evals.data.cache import lock
from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_json
from spatial_evals.files.writing import write_json

RECORD_FILE = "hub_revisions.json"
UNKNOWN = "main"  # recorded where the server does not name its commit


def is_commit(revision: object) -> bool:
    return isinstance(revision, str) and re.fullmatch(r"[0-9a-f]{40}", revision) is not None


class Revisions:
    def __init__(self, root: Path):
        self.path = root / RECORD_FILE

    def read(self) -> dict[str, str]:
        """``OWNER/NAME@REVISION`` by file or folder of the data folder."""
        record = read_json(self.path) if self.path.is_file() else {}
        if not isinstance(record, dict) or not all(isinstance(source, str) for source in record.values()):
            raise InputError(
                f"{self.path} must give OWNER/NAME@REVISION for each file. Mend it or delete it."
            )
        return record

    def commit_of(self, repository: str) -> str | None:
        """Where earlier files of this data set came from. Later ones must fit them."""
        sources = (source.partition("@") for source in self.read().values())
        return next((commit for name, _, commit in sources if name == repository and is_commit(commit)), None)

    def add(self, place: Path, source: str) -> None:
        name = place.relative_to(self.path.parent).as_posix()
        with lock(self.path):
            if (record := self.read()).get(name) != source:
                write_json(self.path, record | {name: source}, indent=2)
