"""Data sets on the Hugging Face hub: a split as JSON Lines, and files that may lie inside zip archives.

The hub client lists a repository and ``datasets`` reads its tables. The bytes come through ``download``,
so that mirrors, retries and the offline switch work as for every other file.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from filelock import FileLock

from spatial_evals.data.catalogue import Origin
from spatial_evals.data.download import address, download
from spatial_evals.data.folder import cache_folder, is_offline
from spatial_evals.errors import MissingDataError, examples
from spatial_evals.files.writing import atomic, to_json, write_text
from spatial_evals.signature import short_hash

_TABLE_SUFFIXES = {".parquet", ".jsonl", ".json", ".csv", ".tsv", ".arrow"}


def fetch_table(origin: Origin, target: Path) -> None:
    """Store one split of a data set as JSON Lines."""
    repository = origin.hub or ""
    by_hand = f"save the split {origin.split} of {repository} as JSON Lines at {target}"
    names = _list_files(repository, by_hand)
    with tempfile.TemporaryDirectory(dir=cache_folder("downloads")) as scratch:
        copy = Path(scratch, "repository")
        for name in names:  # the card, README.md, says which files make up each configuration
            if name == "README.md" or _TABLE_SUFFIXES.intersection(PurePosixPath(name).suffixes):
                download([Origin(hub=repository, path=name)], copy / name, instructions=f"Or {by_hand}.")
        import datasets

        try:
            table = datasets.load_dataset(
                str(copy),
                origin.config,
                split=origin.split,
                cache_dir=str(Path(scratch, "cache")),
                verification_mode="no_checks",
                keep_in_memory=True,
            )
        except Exception as error:  # whatever its card, format and Arrow readers raise
            cause = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".")
            raise MissingDataError(f"Cannot load {repository}: {cause}. To go on, {by_hand}.") from None
        write_text(target, "".join(to_json(row) + "\n" for row in table.to_list()))


def fetch_files(repository: str, places: Mapping[str, Path], needed: Sequence[str]) -> None:
    """Store the needed files, each of which lies in the repository either loose or in a zip archive.

    An archive is fetched once, so every file of it that has one of the ``places`` is stored.
    """
    with FileLock(cache_folder("locks") / f"{short_hash([repository])}.lock"):
        wanted = {name: place for name, place in places.items() if not place.is_file()}
        absent = [name for name in needed if name in wanted]
        if not absent:
            return
        by_hand = f"put {absent[0]} at {places[absent[0]]}"
        if len(wanted) > 1:
            by_hand += f", and likewise the others ({len(wanted):,} are missing: {examples(wanted)})"
        names = _list_files(repository, by_hand)
        for name in sorted(set(absent).intersection(names)):
            download([Origin(hub=repository, path=name)], wanted.pop(name))
        folders = {PurePosixPath(name).parts[0] for name in absent}
        archives = [PurePosixPath(name) for name in names if name.endswith(".zip")]
        for archive in sorted(archives, key=lambda archive: archive.stem not in folders):
            if not wanted.keys().isdisjoint(absent):
                _unpack(Origin(hub=repository, path=str(archive)), wanted)
    if absent := [name for name in absent if name in wanted]:
        raise MissingDataError(
            f"{repository} has no {examples(absent)}. Get them by hand, the first to {places[absent[0]]}."
        )


def _unpack(origin: Origin, wanted: dict[str, Path]) -> None:
    """Store the wanted files that this archive has, and strike them off."""
    with tempfile.TemporaryDirectory(dir=cache_folder("downloads")) as scratch:
        packed = Path(scratch, PurePosixPath(origin.path or "").name)
        download([origin], packed)
        try:
            with zipfile.ZipFile(packed) as archive:
                for member in archive.namelist():
                    # The archive may add folders above a file's name, or stand for its folder.
                    parts = [packed.stem, *member.split("/")]
                    endings = ("/".join(parts[start:]) for start in range(len(parts)))
                    if name := next(filter(wanted.__contains__, endings), None):
                        with archive.open(member) as source, atomic(wanted.pop(name)) as file:
                            shutil.copyfileobj(source, file)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise MissingDataError(f"{address(origin)} is a damaged archive ({error}). Try again.") from None


def _list_files(repository: str, by_hand: str) -> list[str]:
    if is_offline():
        raise MissingDataError(
            f"Files of {repository} are missing. Run `spatial-evals fetch` without "
            f"SPATIAL_EVALS_OFFLINE, or {by_hand}."
        )
    from huggingface_hub import HfApi

    endpoint = address(Origin(url=os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")))
    client = HfApi(endpoint, token=False if os.environ.get("SPATIAL_EVALS_MIRROR") else None)
    try:
        names = [file.rfilename for file in client.dataset_info(repository, timeout=30).siblings or ()]
    except Exception as error:  # the client's errors change with its HTTP library
        status = getattr(getattr(error, "response", None), "status_code", None)
        remedy = (
            "Accept the data set's terms on the hub and run `hf auth login`"
            if status in (401, 403)
            else "Try `spatial-evals fetch` again later"
        )
        cause = f"HTTP {status}" if status else type(error).__name__
        raise MissingDataError(f"Could not list {repository} ({cause}). {remedy}, or {by_hand}.") from None
    # The names become paths under a scratch folder, which they must not leave.
    return [
        name for name in names if not {"", ".."} & set(name.replace("\\", "/").split("/")) and ":" not in name
    ]
