"""Files, such as videos, that a hub data set holds either loose or inside zip archives."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from spatial_evals.data.cache import lock
from spatial_evals.data.hub import Repository
from spatial_evals.data.offline import NotFetchedError
from spatial_evals.data.retrying import DownloadError
from spatial_evals.data.transfer import store, unzipped
from spatial_evals.errors import examples

_PLAIN_PATH = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def fetch_files(repository: Repository, needed: Sequence[str], folder: Path) -> None:
    """Store the needed files, each named ``SUBFOLDER/FILE``, under the folder.

    All files of their kind are taken out of an archive, so that no other split has to fetch it again.
    """

    def absent() -> list[str]:
        return [name for name in needed if not (folder / name).is_file()]

    with lock(folder):
        try:
            listed = repository.files() if absent() else {}
            for name in filter(listed.__contains__, absent()):
                with repository.open(name) as file:
                    repository.record(folder)
                    store(file, folder / name)
            subfolders = {PurePosixPath(name).parts[0] for name in absent()}
            archives = [PurePosixPath(name) for name in listed if name.endswith(".zip")]
            for archive in sorted(archives, key=lambda archive: archive.stem not in subfolders):
                if suffixes := {PurePosixPath(name).suffix for name in absent()}:
                    _unpack(repository, archive, suffixes, folder)
            if absent():
                raise DownloadError("it does not have them")
        except DownloadError as error:
            names = absent() or needed
            raise NotFetchedError(
                f"Could not get {examples(names)} from {repository.name}: {error}. What has arrived is "
                f"kept. You may get the rest by hand, the first to {folder / names[0]}.",
                [folder / name for name in names],
            ) from None


def _unpack(repository: Repository, path: PurePosixPath, suffixes: set[str], folder: Path) -> None:
    with repository.open(str(path)) as file, unzipped(file) as archive:
        repository.record(folder)
        for member in archive.infolist():
            # The archive may add folders above a file's own, or stand for that folder.
            name = "/".join([path.stem, *member.filename.split("/")][-2:])
            place = folder / name
            wanted = member.file_size and _PLAIN_PATH.fullmatch(name) and place.suffix in suffixes
            if wanted and not place.is_file():
                with archive.open(member) as source:
                    store(source, place)
