"""A hub data set's split as JSON Lines, and files that may lie inside its zip archives."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from spatial_evals.data.cache import cache_folder
from spatial_evals.data.hub import Repository
from spatial_evals.data.transfer import DownloadError, lock, store, unzipped
from spatial_evals.errors import MissingDataError, examples
from spatial_evals.files.writing import to_json, write_text

_TABLE_SUFFIXES = {".parquet", ".jsonl", ".json", ".csv", ".tsv", ".arrow"}


def fetch_table(repository: Repository, config: str | None, split: str, target: Path) -> None:
    """Store one split of a data set as JSON Lines."""
    with tempfile.TemporaryDirectory(dir=cache_folder("downloads")) as scratch:
        copy = Path(scratch, "repository")
        for name in repository.files():  # the card, README.md, says which files make up each configuration
            if name == "README.md" or _TABLE_SUFFIXES.intersection(PurePosixPath(name).suffixes):
                with repository.open(name) as file:
                    store(file, copy / name)
        import datasets

        try:
            table = datasets.load_dataset(
                str(copy),
                config,
                split=split,
                cache_dir=str(Path(scratch, "cache")),
                verification_mode="no_checks",
                keep_in_memory=True,
            )
        except Exception as error:  # whatever its card, format and Arrow readers raise
            cause = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".")
            raise DownloadError(f"cannot load the table: {cause}") from None
        write_text(target, "".join(to_json(row) + "\n" for row in table.to_list()))


def fetch_files(repository: Repository, places: Mapping[str, Path], needed: Sequence[str]) -> None:
    """Store the needed files, each of which lies in the repository either loose or in a zip archive.

    An archive is fetched once, so every file of it that has one of the ``places`` is stored.
    """

    def absent() -> list[str]:
        return [name for name in needed if not places[name].is_file()]

    with lock(repository.name):
        try:
            listed = repository.files() if absent() else {}
            for name in filter(listed.__contains__, absent()):
                with repository.open(name) as file:
                    store(file, places[name])
            folders = {PurePosixPath(name).parts[0] for name in absent()}
            archives = [PurePosixPath(name) for name in listed if name.endswith(".zip")]
            for archive in sorted(archives, key=lambda archive: archive.stem not in folders):
                if absent():
                    _unpack(repository, archive, places)
            if absent():
                raise DownloadError("it does not have them")
        except DownloadError as error:
            raise MissingDataError(
                f"Could not get {examples(absent())} from {repository.name}: {error}. "
                f"Try again, or get them by hand, the first to {places[absent()[0]]}."
            ) from None


def _unpack(repository: Repository, path: PurePosixPath, places: Mapping[str, Path]) -> None:
    with repository.open(str(path)) as file, unzipped(file) as archive:
        for member in archive.namelist():
            # The archive may add folders above a file's own, or stand for that folder.
            place = places.get("/".join([path.stem, *member.split("/")][-2:]))
            if place and not place.is_file():
                with archive.open(member) as source:
                    store(source, place)
