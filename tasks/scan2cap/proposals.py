"""A detector's proposals in prediction files: captioned ones to match, and Chat-Scene's numbered ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import decode, parse_json, read_bytes
from spatial_evals.files.rows import Row, rows_of
from spatial_evals.predictions import fields
from spatial_evals.scorers.boxes.geometry import Box
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.grounding.box_layouts import CENTER_SIZE
from spatial_evals.tasks.scan2cap.annotations import Annotations, item_id
from spatial_evals.tasks.scan2cap.located import BOXES, caption_in, fields_named, overlaps, place_of, read_box

MAX_PROPOSALS = 10_000  # of one scene

_LOCS = "a JSON object from each scene's id to its proposals' rows of centre and size"


def holds_proposals(rows: Sequence[Row], annotations: Annotations) -> bool:
    """Whether the records are scenes with lists, or boxes that name a scene and no object."""
    if any(_is_scene(row) and row.id("id") in annotations.boxes for row in rows):
        return True
    return all(
        row.has("scene_id")
        and fields_named(row.fields, BOXES)
        and not any(str(value).startswith(f"{row.id('scene_id')}_") for value in row.fields.values())  # an id
        and not row.has("object_id")
        and not fields.names_any(row.fields, fields.IDS)
        for row in rows
    )


def _is_scene(row: Row) -> bool:
    return isinstance(row.fields.get("id"), str) and isinstance(row.fields.get("prediction"), list | tuple)


def match_proposals(rows: Sequence[Row], annotations: Annotations, box_format: str | None) -> list[Row]:
    """A record for each described object of the file's scenes, by Vote2Cap-DETR's rule.

    A proposal goes to the true box that it overlaps most, even one without a description. An object takes
    the best of its proposals, the first on ties.
    """
    scenes: dict[str, list[Row]] = defaultdict(list)
    firsts: dict[str, Row] = {}
    for row in rows:
        scene_id = row.id("id" if _is_scene(row) else "scene_id")
        scenes[scene_id] += _listed(row) if _is_scene(row) else [row]
        firsts.setdefault(scene_id, row)
    matched = []
    for scene_id, proposals in scenes.items():
        first = firsts[scene_id]
        if scene_id not in annotations.boxes:
            raise first.error(
                f"{annotations.path} describes no object of {scene_id[:60]}. "
                "Check the split, or leave that scene out."
            )
        if len(proposals) > MAX_PROPOSALS:
            raise first.error(
                f"{scene_id} has more than the limit of {MAX_PROPOSALS:,} proposals. Suppress duplicates."
            )
        read = [_read(proposal, box_format) for proposal in proposals]
        chosen = _chosen([(caption, box) for caption, box in read if box], annotations.boxes[scene_id])
        for object_id in annotations.boxes[scene_id]:
            if (key := item_id(scene_id, object_id)) in annotations.items:
                caption, box = chosen.get(object_id, ("", None))
                matched.append(replace(first, fields={"id": key, "prediction": caption, "box": box}))
    return matched


def _listed(row: Row) -> list[Row]:
    listed = list(row.fields["prediction"])
    if listed and isinstance(listed[0], list):
        raise row.error("these are boxes without captions. If they are Chat-Scene's, name them with --locs.")
    return rows_of(listed, row.path, row.place)


def _read(proposal: Row, box_format: str | None) -> tuple[str, Box | None]:
    if "box" not in (place := place_of(proposal, box_format)):
        raise proposal.error("the proposal has no box. Give each a caption and a box.")
    try:
        return caption_in(proposal.fields), place["box"]
    except ValueError as error:
        raise proposal.error(f"the proposal {error}. Give each a caption and a box.") from None


def _chosen(proposals: Sequence[tuple[str, Box]], truths: Mapping[int, Box]) -> dict[int, tuple[str, Box]]:
    object_ids = sorted(truths)
    ious = overlaps([box for _, box in proposals], [truths[object_id] for object_id in object_ids])
    best: dict[int, float] = defaultdict(float)
    chosen = {}
    for proposal, at, iou in zip(proposals, ious.argmax(axis=1), ious.max(axis=1), strict=True):
        if iou > best[object_ids[at]]:
            best[object_ids[at]], chosen[object_ids[at]] = iou, proposal
    return chosen


class Locs:
    """The boxes that Chat-Scene's ``pred_id`` counts, saved as JSON."""

    def __init__(self, path: Path):
        self._path, content = path, read_bytes(path)
        if content.startswith((b"PK\x03\x04", b"\x80")):
            raise InputError(
                f"{path} is a pickle, which is never run. Save it as {_LOCS}: "
                'json.dump({scene: held["locs"].tolist() for scene, held in torch.load(PATH).items()}, FILE)'
            )
        try:
            self._scenes = parse_json(decode(content, path))
            if not isinstance(self._scenes, dict):
                raise ValueError("it is no object")
        except ValueError as error:
            raise InputError(f"{path} must be {_LOCS}, but {error}.") from None

    def box(self, row: Row) -> Box | None:
        """The record's proposal, or None if that is one of the empty rows that pad a scene."""
        scene_id, number = row.id("scene_id"), integer(row, "pred_id")
        listed = self._scenes.get(scene_id)
        listed = listed.get("locs") if isinstance(listed, dict) else listed
        if not isinstance(listed, list) or not 0 <= number < len(listed):
            raise row.error(
                f"{self._path} has no proposal {number} of {scene_id}. Name the boxes that this run used."
            )
        try:
            return read_box(listed[number], CENTER_SIZE)
        except ValueError as error:
            raise InputError(
                f"{self._path}, {scene_id}, row {number} {error}. Give a centre and a size."
            ) from None
