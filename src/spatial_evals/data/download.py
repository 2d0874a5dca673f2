"""A file from the first of its origins that has it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from spatial_evals.data.catalogue import Origin
from spatial_evals.data.hub import Repository
from spatial_evals.data.hub_tables import fetch_table
from spatial_evals.data.offline import is_offline
from spatial_evals.data.transfer import DownloadError, fetched, lock, mirrored, store, unzipped
from spatial_evals.errors import MissingDataError


def download(
    origins: Sequence[Origin],
    target: Path,
    sha256: str | None = None,
    instructions: str = "",
    quiet: bool = False,
) -> None:
    """Fetch a file unless it is there already. Processes that start together fetch it once."""
    by_hand = f"{instructions} Put the file at {target}.".strip()
    if target.is_file():
        return None
    if is_offline():
        raise MissingDataError(
            f"{target} is missing. Run `spatial-evals fetch` with SPATIAL_EVALS_OFFLINE unset, "
            f"or get the file by hand. {by_hand}"
        )
    with lock(target.absolute()):
        failures = []
        for origin in origins:
            try:
                return None if target.is_file() else _fetch(origin, target, sha256, quiet)
            except DownloadError as error:
                failures.append(f"\n  {_describe(origin)}: {error}")
    raise MissingDataError(
        f"Could not download {target.name}:{''.join(failures)}\n"
        f"Try `spatial-evals fetch` again later, or get the file by hand. {by_hand}"
    )


def _describe(origin: Origin) -> str:
    if origin.url:
        return mirrored(origin.url)
    table = " ".join(filter(None, ["the split", origin.split, origin.config and f"({origin.config})"]))
    return f"{origin.path or f'{table}, as JSON Lines,'} of the hub data set {origin.hub}"


def _fetch(origin: Origin, target: Path, sha256: str | None, quiet: bool) -> None:
    if origin.hub and origin.split:
        return fetch_table(Repository(origin.hub), origin.config, origin.split, target)
    with (
        Repository(origin.hub).open(origin.path or "", quiet)
        if origin.hub
        else fetched(mirrored(origin.url or ""), quiet)
    ) as file:
        if origin.member is None:
            return store(file, target, sha256)
        with unzipped(file) as archive:
            if origin.member not in archive.namelist():
                raise DownloadError(f"the archive has no {origin.member}")
            return store(archive.open(origin.member), target, sha256)
