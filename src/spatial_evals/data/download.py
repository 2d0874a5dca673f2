"""A file from the first of its origins that has it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from spatial_evals.data.cache import cache_folder, lock
from spatial_evals.data.catalogue import DataFile, Origin
from spatial_evals.data.hub import Repository
from spatial_evals.data.offline import HostError, NotFetchedError, how_to_download, is_offline
from spatial_evals.data.retrying import DownloadError, Outage, Refusal, retried, waiting
from spatial_evals.data.revisions import Revisions
from spatial_evals.data.transfer import cached, explained, mirrored, save, store, unzipped
from spatial_evals.errors import inform
from spatial_evals.files.writing import to_json, write_text

_GITHUB, _GITHUB_TOKEN = "https://raw.githubusercontent.com/", "SPATIAL_EVALS_GITHUB_TOKEN"
_TABLE_SUFFIXES = {".parquet", ".jsonl", ".json", ".csv", ".tsv", ".arrow"}


def download(file: DataFile, target: Path, quiet: bool = False, revisions: Revisions | None = None) -> None:
    ways = {
        _describe(origin): partial(_fetch, origin, file, target, quiet, revisions) for origin in file.origins
    }
    first_of(ways, target, file.instructions)


def first_of(ways: Mapping[str, Callable[[], None]], target: Path, instructions: str = "") -> None:
    """Try each way to write the file, unless it is there. Processes that start together fetch it once."""
    by_hand = " ".join(filter(None, ["Or get the file by hand.", instructions, f"Put the file at {target}."]))
    if target.is_file():
        return
    if is_offline():
        raise NotFetchedError(f"{target} is missing. {how_to_download()} {by_hand}")
    failures: dict[str, DownloadError] = {}
    with lock(target):
        for name, way in ways.items():
            try:
                with waiting(len(failures) == len(ways) - 1):  # another origin is quicker than a wait
                    if not target.is_file():
                        way()
                inform(*(f"{target.name} is from {name}. {key}: {why}" for key, why in failures.items()))
                return
            except DownloadError as error:
                failures[name] = error
    causes = "".join(f"\n  {way}: {why}" for way, why in failures.items())
    failed = f"Could not download {target.name}:{causes}"
    if any(isinstance(why, Outage | Refusal) or why.status in (401, 403) for why in failures.values()):
        raise HostError(
            f"{failed}\nWhat has arrived is kept, so run the command again later, or name a mirror in "
            f"SPATIAL_EVALS_MIRROR. {by_hand}"
        )
    raise NotFetchedError(f"{failed}\nName a mirror that has it in SPATIAL_EVALS_MIRROR. {by_hand}")


def _describe(origin: Origin) -> str:
    if origin.url:
        return mirrored(origin.url)
    table = " ".join(filter(None, ["the split", origin.split, origin.config and f"({origin.config})"]))
    return f"{origin.path or f'{table}, as JSON Lines,'} of the hub data set {origin.hub}"


def _fetch(origin: Origin, known: DataFile, target: Path, quiet: bool, revisions: Revisions | None) -> None:
    shared = origin.member is not None  # other files are in the same archive
    if origin.hub is None:
        with _open(origin.url or "", quiet, shared) as file:
            _take(file, origin, target, known)
        return
    repository = Repository(origin.hub, origin.revision, revisions)
    if origin.split:
        _fetch_table(repository, origin.config, origin.split, target)
    else:
        with repository.open(origin.path or "", keep=shared) as file:
            _take(file, origin, target, known)
    repository.record(target)


def _fetch_table(repository: Repository, config: str | None, split: str, target: Path) -> None:
    """Store one split of a data set as JSON Lines."""
    with tempfile.TemporaryDirectory(dir=cache_folder("downloads")) as scratch:
        copy = Path(scratch, "repository")
        for name in repository.files():  # the card, README.md, says which files make up each configuration
            if name == "README.md" or _TABLE_SUFFIXES.intersection(PurePosixPath(name).suffixes):
                with repository.open(name, keep=True) as file:  # for the other splits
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


def _open(address: str, quiet: bool, keep: bool) -> AbstractContextManager[IO[bytes]]:
    url, token = mirrored(address), os.environ.get(_GITHUB_TOKEN, "").strip()
    headers = {"authorization": f"Bearer {token}"} if token and url.startswith(_GITHUB) else {}
    advice = f"; GitHub allows more requests with a token in {_GITHUB_TOKEN}"
    get = explained()(partial(save, url, headers=headers, quiet=quiet))
    return cached(url, lambda place: retried(partial(get, place), advice * address.startswith(_GITHUB)), keep)


def _take(file: IO[bytes], origin: Origin, target: Path, known: DataFile) -> None:
    if (member := origin.member) is None:
        store(file, target, known, origin.git_blob)
        return
    with unzipped(file) as archive:
        if member not in archive.namelist():
            raise DownloadError(f"the archive has no {member}")
        store(archive.open(member), target, known, origin.git_blob)
