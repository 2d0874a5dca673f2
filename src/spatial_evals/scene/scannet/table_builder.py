"""Building tables of ScanNet's objects: Transcrib3D's true boxes, and Mask3D's proposals."""

from __future__ import annotations

import gzip
import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.data.cache import cache_folder, lock
from spatial_evals.data.catalogue import DataFile, Origin
from spatial_evals.data.download import download
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import HostError, NotFetchedError, how_to_download, is_offline
from spatial_evals.data.retrying import in_parallel
from spatial_evals.errors import InputError, MissingDataError, OptionError, examples, warn_once
from spatial_evals.files.reading import read_bytes, read_json
from spatial_evals.files.tensors import read_pickle
from spatial_evals.files.writing import atomic, to_json
from spatial_evals.scene.formats.scene_json import (
    MAX_OBJECTS,
    PROPOSALS_NAME,
    TABLE_NAME,
    read_scene,
    read_scores,
    read_table,
)
from spatial_evals.scene.scannet.ids import UNANNOTATED, is_scannet_id, is_unannotated
from spatial_evals.scene.scannet.scan import read_scan_info
from spatial_evals.signature import file_hash

# Reading a `.npy` file of dictionaries without running its pickle.

MAX_BYTES = 8 << 20
_MAX_LENGTH = 256  # of one field's list or text


def read_records(path: Path, fields: Collection[str]) -> list[dict[str, Any]]:
    """These fields of each dictionary, as plain numbers, texts and flat lists."""
    stream = io.BytesIO(read_bytes(path, MAX_BYTES))
    try:
        np.lib.format.read_magic(stream)
        np.lib.format.read_array_header_1_0(stream)  # the pickle follows
    except Exception:  # NumPy lets its tokeniser's errors through
        raise InputError(f"{path} is not a NumPy file. Get it again.") from None
    records = read_pickle(stream, str(path))
    is_short_list = isinstance(records, list) and len(records) <= MAX_OBJECTS
    if not is_short_list or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} is not an array of at most {MAX_OBJECTS:,} dictionaries. Get it again.")
    return [{name: _plain(record[name], path) for name in fields if name in record} for record in records]


def _plain(value: Any, path: Path, nested: bool = False) -> Any:
    if isinstance(value, np.ndarray) and value.ndim <= 1:
        value = value.tolist()
    if isinstance(value, list) and not nested and len(value) <= _MAX_LENGTH:
        return [_plain(part, path, nested=True) for part in value]
    if isinstance(value, int | float | None) or (isinstance(value, str) and len(value) <= _MAX_LENGTH):
        return value
    raise InputError(f"{path} has a field that is not a number, a short text or a flat list. Get it again.")


# The true objects.

TERMS_NOTICE = (
    "The object boxes derive from ScanNet (Dai and others, CVPR 2017) and come from the public repository "
    "ripl/Transcrib3D. They are subject to the ScanNet Terms of Use, which each user must accept: "
    "see https://github.com/ScanNet/ScanNet."
)
SOURCE = "https://raw.githubusercontent.com/ripl/Transcrib3D/593968ccbf155e42b2e40368a44332d9a40f12d2/data"

Entry = dict[str, Any]  # one scene of a table

_BOX_FIELDS = ("id", "label", "center_position", "size", "extension", "centroid", "avg_rgba")
_FRONT_FIELDS = ("has_front", "front_point", "obb", "rot_angle")


def build_table(data: DataFolder, scene_ids: Iterable[str]) -> Path:
    """Add these scenes to the data folder's table. Those that arrive are kept even if others fail."""
    wanted = sorted(set(scene_ids))
    if unknown := [key for key in wanted if not is_scannet_id(key)]:
        raise OptionError(f"Not ScanNet scene ids: {examples(unknown)}. They look like scene0011_00.")
    if hidden := list(filter(is_unannotated, wanted)):
        raise MissingDataError(f"There are no boxes for {examples(hidden)}. {UNANNOTATED}")
    path = data.find(TABLE_NAME) or data.root / TABLE_NAME
    _extend_table(path, wanted, _fetch_scene, known_hashes())
    return path


def _extend_table(
    path: Path, wanted: Sequence[str], fetch: Callable[[str], Entry | None], hashed: Collection[str]
) -> list[str]:
    """Add the scenes that the table lacks. Returns those for which ``fetch`` says that nothing exists."""
    present = _existing(path)
    missing = [scene_id for scene_id in wanted if scene_id not in present]
    if missing and is_offline():
        raise MissingDataError(f"{path} lacks {examples(missing)}. {how_to_download()}")
    fetched: dict[str, Entry | None] = {}
    try:
        failures = in_parallel(lambda key: fetched.setdefault(key, fetch(key)), missing, "Scenes")
    except HostError as error:
        failures = [error]
    if entries := {scene_id: entry for scene_id, entry in fetched.items() if entry}:
        _merge(path, entries)
    if failures:
        lacking = [scene_id for scene_id in missing if scene_id not in entries]
        raise MissingDataError(
            f"Could not fetch {examples(lacking)}; the table has the other {len(wanted) - len(lacking):,} "
            f"scenes. {failures[0]}"
        )
    if unchecked := [scene_id for scene_id in entries if scene_id not in hashed]:
        warn_once(f"No hash is known for the boxes of {examples(unchecked)}, so they were not verified.")
    return sorted(fetched.keys() - entries.keys())


@cache
def known_hashes() -> dict[str, str]:
    """The SHA-256 of the source's box file, for the scenes of ScanQA val and SQA3D val and test."""
    return dict(read_json(Path(__file__).with_name("source_hashes.json")))


def _existing(path: Path) -> dict[str, Any]:
    try:
        return read_table(path) if path.is_file() else {}
    except InputError as error:
        raise InputError(f"{error} To rebuild the table, delete it first.") from None


def _download(folder: str, name: str, sha256: str | None = None) -> Path:
    path = cache_folder("scene-sources") / name
    download(DataFile(sha256=sha256, origins=(Origin(url=f"{SOURCE}/{folder}/{name}"),)), path, quiet=True)
    return path


def _fetch_scene(scene_id: str) -> dict[str, Any]:
    expected = known_hashes().get(scene_id)
    boxes = _download("scannet_object_info/objects_info", f"objects_info_{scene_id}.npy", expected)
    info = _download("scannet_scene_info", f"{scene_id}.txt")
    try:
        return _entry(scene_id, boxes, info, expected)
    except InputError:
        for path in (boxes, info):  # or the next attempt would meet the same files
            path.unlink(missing_ok=True)
        raise


def _entry(scene_id: str, boxes: Path, info: Path, expected: str | None) -> dict[str, Any]:
    scene_type, alignment = read_scan_info(info)
    if alignment is None:
        raise InputError(f"{info} has no axisAlignment.")
    objects = _checked_entry(scene_id, boxes, _BOX_FIELDS + _FRONT_FIELDS, expected)
    return {"scene_type": scene_type, "axis_alignment": list(alignment)} | objects


def _checked_entry(scene_id: str, boxes: Path, fields: Sequence[str], expected: str | None) -> Entry:
    """These fields of a downloaded file's objects, with its hash."""
    digest = file_hash(boxes)
    if expected and digest != expected:
        raise InputError(f"{boxes} has the wrong content (SHA-256 {digest[:12]}...).")
    records = read_records(boxes, fields)
    entry = {
        "source_sha256": digest,
        "objects": [{name: _rounded(value) for name, value in record.items()} for record in records],
    }
    read_scene(scene_id, entry, boxes)  # nothing enters the table that a run could not read
    return entry


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    return round(value, 6) if isinstance(value, float) else value


def _merge(path: Path, entries: dict[str, Any]) -> None:
    with lock(path):
        table = entries | _existing(path)  # another process may have added to it meanwhile
        content = to_json(dict(sorted(table.items()))).encode()
        with atomic(path) as file:
            file.write(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


# Building the table of ready-made proposals: Mask3D's boxes for ScanNet's validation scans.

_KIND = "objects_info_3dvista_200c_wof"
_FIELDS = ("id", "label", "score", "center_position", "size", "median_rgba")


def build_proposals(data: DataFolder, scene_ids: Iterable[str]) -> tuple[Path, int]:
    """Add these scenes' proposals, duplicates and all. Returns the table and how many of them it has."""
    wanted = sorted(set(scene_ids))
    path = data.find(PROPOSALS_NAME) or data.root / PROPOSALS_NAME
    if unpublished := _extend_table(path, wanted, _fetch_proposals, proposal_hashes()):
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


def _fetch_proposals(scene_id: str) -> Entry | None:
    expected = proposal_hashes().get(scene_id)
    try:
        file = _download(f"scannet_object_info/{_KIND}", f"{_KIND}_{scene_id}.npy", expected)
    except NotFetchedError as error:
        if expected is None and re.search(r"\bHTTP 404\b", str(error)):
            return None
        raise
    try:
        entry = _checked_entry(scene_id, file, _FIELDS, expected)
        read_scores(scene_id, entry, file)
    except InputError:
        file.unlink(missing_ok=True)  # or the next attempt would meet the same file
        raise
    return entry
