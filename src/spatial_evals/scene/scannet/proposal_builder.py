"""Building the table of ready-made proposals: Mask3D's boxes for ScanNet's validation scans."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from spatial_evals.data.cache import cache_folder
from spatial_evals.data.catalogue import Origin
from spatial_evals.data.download import download
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import NotFetchedError
from spatial_evals.errors import InputError, MissingDataError, examples, warn_once
from spatial_evals.files.reading import read_json
from spatial_evals.scene.formats.scene_json import PROPOSALS_NAME, read_scores
from spatial_evals.scene.scannet.table_builder import SOURCE, Entry, checked_entry, extend_table

_KIND = "objects_info_3dvista_200c_wof"
_FIELDS = ("id", "label", "score", "center_position", "size", "median_rgba")


def build_proposals(data: DataFolder, scene_ids: Iterable[str]) -> tuple[Path, int]:
    """Add these scenes' proposals, duplicates and all. Returns the table and how many of them it has."""
    wanted = sorted(set(scene_ids))
    path = data.find(PROPOSALS_NAME) or data.root / PROPOSALS_NAME
    if unpublished := extend_table(path, wanted, _fetch_scene, proposal_hashes()):
        problem = (
            f"There are no ready-made proposals for {examples(unpublished)}: they exist for ScanNet's "
            "validation scans only. Give your own with the option object_table."
        )
        if unpublished == wanted:
            raise MissingDataError(problem)
        warn_once(problem)
    return path, len(wanted) - len(unpublished)


@cache
def proposal_hashes() -> dict[str, str]:
    """The SHA-256 of the source's file, for the scenes of the main benchmarks' evaluated splits."""
    return dict(read_json(Path(__file__).with_name("proposal_hashes.json")))


def _fetch_scene(scene_id: str) -> Entry | None:
    file, expected = (
        cache_folder("scene-sources") / f"{_KIND}_{scene_id}.npy",
        proposal_hashes().get(scene_id),
    )
    try:
        download(
            [Origin(url=f"{SOURCE}/scannet_object_info/{_KIND}/{file.name}")], file, expected, quiet=True
        )
    except NotFetchedError as error:
        if expected is None and re.search(r"\bHTTP 404\b", str(error)):
            return None
        raise
    try:
        entry = checked_entry(scene_id, file, _FIELDS, expected)
        read_scores(scene_id, entry, file)
    except InputError:
        file.unlink(missing_ok=True)  # or the next attempt would meet the same file
        raise
    return entry
