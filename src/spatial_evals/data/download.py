"""A file from the first of its origins that has it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import IO

from spatial_evals.data.cache import lock
from spatial_evals.data.catalogue import Origin
from spatial_evals.data.hub import Repository
from spatial_evals.data.hub_tables import fetch_table
from spatial_evals.data.offline import NotFetchedError, is_offline
from spatial_evals.data.retrying import DownloadError
from spatial_evals.data.revisions import Revisions
from spatial_evals.data.transfer import Transfer, mirrored, store, unzipped


def download(
    origins: Sequence[Origin],
    target: Path,
    sha256: str | None = None,
    instructions: str = "",
    quiet: bool = False,
    revisions: Revisions | None = None,
) -> None:
    """Fetch a file unless it is there already. Processes that start together fetch it once."""
    by_hand = f"{instructions} Put the file at {target}.".strip()
    if target.is_file():
        return None
    if is_offline():
        raise NotFetchedError(
            f"{target} is missing. Run `spatial-evals fetch` with SPATIAL_EVALS_OFFLINE unset, "
            f"or get the file by hand. {by_hand}"
        )
    with lock(target):
        failures = []
        for origin in origins:
            try:
                return None if target.is_file() else _fetch(origin, target, sha256, quiet, revisions)
            except DownloadError as error:
                failures.append(f"\n  {_describe(origin)}: {error}")
    raise NotFetchedError(
        f"Could not download {target.name}:{''.join(failures)}\n"
        f"Try `spatial-evals fetch` again later, or get the file by hand. {by_hand}"
    )


def _describe(origin: Origin) -> str:
    if origin.url:
        return mirrored(origin.url)
    table = " ".join(filter(None, ["the split", origin.split, origin.config and f"({origin.config})"]))
    return f"{origin.path or f'{table}, as JSON Lines,'} of the hub data set {origin.hub}"


def _fetch(
    origin: Origin, target: Path, sha256: str | None, quiet: bool, revisions: Revisions | None
) -> None:
    shared = origin.member is not None  # other files are in the same archive
    if origin.hub is None:
        with Transfer(mirrored(origin.url or ""), quiet).open(keep=shared) as file:
            _take(file, origin.member, target, sha256)
        return
    repository = Repository(origin.hub, origin.revision, revisions)
    if origin.split:
        fetch_table(repository, origin.config, origin.split, target)
    else:
        with repository.open(origin.path or "", quiet, keep=shared) as file:
            _take(file, origin.member, target, sha256)
    repository.record(target)


def _take(file: IO[bytes], member: str | None, target: Path, sha256: str | None) -> None:
    if member is None:
        store(file, target, sha256)
        return
    with unzipped(file) as archive:
        if member not in archive.namelist():
            raise DownloadError(f"the archive has no {member}")
        store(archive.open(member), target, sha256)
