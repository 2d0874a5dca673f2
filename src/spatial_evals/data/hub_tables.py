"""A hub data set's split as JSON Lines."""

from __future__ import annotations

import tempfile
from pathlib import Path, PurePosixPath

from spatial_evals.data.cache import cache_folder
from spatial_evals.data.hub import Repository
from spatial_evals.data.retrying import DownloadError
from spatial_evals.data.transfer import store
from spatial_evals.files.writing import to_json, write_text

_TABLE_SUFFIXES = {".parquet", ".jsonl", ".json", ".csv", ".tsv", ".arrow"}


def fetch_table(repository: Repository, config: str | None, split: str, target: Path) -> None:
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
