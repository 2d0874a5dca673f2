"""Other tools' Scan2Cap files, restated as records with an ``id``, a ``prediction`` and a box or verdict."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples
from spatial_evals.files.reading import decode, parse_json, read_bytes
from spatial_evals.files.rows import Row, rows_of
from spatial_evals.options import NO_CONTROL, Settings
from spatial_evals.runs.formats import fields
from spatial_evals.scorers.boxes.geometry import CENTER_SIZE, Box
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.scan2cap.annotations import Annotations, item_id
from spatial_evals.tasks.scan2cap.located import (
    BOXES,
    CAPTIONS,
    caption_in,
    fields_named,
    overlaps,
    place_of,
    read_box,
    spelt_out,
)

# A detector's proposals in prediction files: captioned ones to match, and Chat-Scene's numbered ones.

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
            self._scenes = parse_json(decode(content, path, None))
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


# Other tools' Scan2Cap files, restated as records with an `id`, a `prediction` and a box or verdict.

_KEY = re.compile(r"(\w+)\|(\d{1,9})\|.*")  # scene, object, name
_LEO_FLAG = "iou_flag"
# Fields that only identify an object, or that echo references which the data set has in full.
_SPENT = (*fields.IDS, "response_gt", "ref_captions")


def _restated(row: Row, key: str, **added: Any) -> Row:
    kept = {name: value for name, value in row.fields.items() if name not in _SPENT}
    return replace(row, fields={"id": key, **kept, **added})


def _gist(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", text.lower()))


class Layouts:
    """Tells a file's layout by its fields. ``locs`` is the file of Chat-Scene's boxes."""

    def __init__(self, annotations: Annotations, settings: Settings, locs: Path | None):
        self._annotations, self._locs_path = annotations, locs
        self._protocol, self._control = settings.protocol, settings.control

    def translate(self, rows: list[Row], box_format: str | None, notes: list[str]) -> list[Row]:
        rows = [_with_corners(_lifted(row), box_format) for row in rows]
        names, path = {name for row in rows for name in row.fields}, rows[0].path
        has_ids = any(str(row.fields.get("id")) in self._annotations.items for row in rows)
        if _LEO_FLAG in names:
            tool, protocol, rows = "LEO", "leo", self._leo(rows, notes)
        elif "gt_id" in names:
            tool, protocol, rows = "Chat-Scene", "chatscene", self._chatscene(rows, notes)
        elif "pred_response" in names and not has_ids and _all_match(rows, "sample_id", re.compile(r"\d+")):
            tool, protocol, rows = "Video-3D-LLM", "video3d", self._video3d(rows, notes)
        elif _all_match(rows, "id", _KEY):
            tool, protocol, rows = "Scan2Cap and Vote2Cap-DETR", "scan2cap", list(map(_keyed, rows))
        elif holds_proposals(rows, self._annotations):
            if self._control != NO_CONTROL:
                raise OptionError(
                    f"{path} holds proposals, which are matched in the true rooms, so it cannot take the "
                    f"control {self._control}. Give each caption its object's id."
                )
            return match_proposals(rows, self._annotations, box_format)
        else:
            return list(map(_plain, rows))
        if protocol != self._protocol:
            notes.append(
                f"{path} has the layout of {tool}, and is scored under the protocol {self._protocol}. "
                f"For the number that its own scorer gives, use --protocol {protocol}."
            )
        return rows

    def _leo(self, rows: Sequence[Row], notes: list[str]) -> list[Row]:
        """There is no id, only the scene and the object's first description."""
        claims: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        for row in rows:
            claims[(row.id("id"),) if row.has("id") else self._described_as(row)].append(row)
        restated = []
        shared: list[str] = []
        for keys, claimants in claims.items():
            if len(keys) > 1 and len(keys) != len(claimants):
                raise claimants[0].error(
                    f"there is no id, and its scene and description fit {examples(keys)}. Add the field id."
                )
            shared += keys if len(keys) > 1 else ()
            restated += [
                _restated(row, keys[at % len(keys)], hit=row.value(_LEO_FLAG))
                for at, row in enumerate(claimants)
            ]
        if shared:
            notes.append(
                f"{rows[0].path} has no ids, and {examples(shared)} share first descriptions within a scene. "
                "Their records are taken in the data set's order, as LEO writes them. To be sure, add id."
            )
        return restated

    def _described_as(self, row: Row) -> tuple[str, ...]:
        scene_id, text = row.id("scene_id"), (row.texts("response_gt") or ("",))[0]
        keys = self._by_first_description.get((scene_id, _gist(text)))
        if not keys:
            raise row.error(
                f"no object of {scene_id} has the first description {text[:80]!r} in "
                f"{self._annotations.path}. Check the benchmark and the split, or add the field id."
            )
        # LEO adds a stop and a space to a description of one sentence.
        written = (text, text.removesuffix(". "))
        return tuple(key for key in keys if self._annotations.items[key].references[0] in written) or tuple(
            keys
        )

    @cached_property
    def _by_first_description(self) -> dict[tuple[str, str], list[str]]:
        index = defaultdict(list)
        for item in self._annotations.items.values():
            index[item.scene_id, _gist(item.references[0])].append(item.id)
        return index

    def _chatscene(self, rows: Sequence[Row], notes: list[str]) -> list[Row]:
        """``pred_id`` is a row of the scene's boxes, which are in another file."""
        restated = [_restated(row, item_id(row.id("scene_id"), integer(row, "gt_id"))) for row in rows]
        if self._locs_path:
            locs = Locs(self._locs_path)
            return [replace(row, fields={**row.fields, "box": locs.box(row)}) for row in restated]
        if not any(fields_named(row.fields, BOXES) for row in rows):
            notes.append(
                f"{rows[0].path} has Chat-Scene's layout, which holds no boxes. Name the JSON file of its "
                "proposals' boxes with --locs."
            )
        return restated

    def _video3d(self, rows: Sequence[Row], notes: list[str]) -> list[Row]:
        """``sample_id`` is the row of the object's first description, and a miss has an empty caption."""
        by_row = {item.truth.first_row: item for item in self._annotations.items.values()}
        restated, stale = [], 0
        for row in rows:
            item, hit = by_row.get(integer(row, "sample_id")), row.fields.get("pred_response") != ""
            own = set(map(_gist, row.texts("gt_response"))) if row.has("gt_response") else set()
            is_other = bool(item and own and own.isdisjoint(map(_gist, item.references)))
            scene_id = str(row.fields.get("scene") or "").rpartition("/")[2]
            if item is None or (hit and is_other) or scene_id not in ("", item.scene_id):
                raise row.error(
                    f"sample_id {row.id('sample_id')} is not the row, from 0, of this object's first "
                    f"description in {self._annotations.path}. Use the ScanRefer file that the model was run "
                    "on, in its own order."
                )
            stale += is_other
            restated.append(_restated(row, item.id, hit=hit))
        if stale:
            notes.append(
                f"{rows[0].path}: {stale:,} misses carry another object's references, as Video-3D-LLM and "
                "3DRS write a miss with those of the hit before it. Their scorer reads them, which can move "
                "BLEU-4 by nearly a point. Only --inline-references does the same."
            )
        return restated


def _lifted(row: Row) -> Row:
    """A prediction that is itself a caption with a box, as two fields of the record."""
    inner = row.fields.get("prediction")
    if not isinstance(inner, Mapping) or not (captions := fields_named(inner, CAPTIONS)):
        return row
    return replace(row, fields={**inner, **row.fields, "prediction": captions[0]})


def _with_corners(row: Row, box_format: str | None) -> Row:
    if "box" not in (place := place_of(row, box_format)):
        return row
    others = {name: value for name, value in row.fields.items() if not fields_named({name: value}, BOXES)}
    return replace(row, fields=others | {"box": spelt_out(place["box"])})


def _all_match(rows: Sequence[Row], name: str, pattern: re.Pattern[str]) -> bool:
    return all(pattern.fullmatch(str(row.fields.get(name)).strip()) for row in rows)


def _keyed(row: Row) -> Row:
    """Scan2Cap's own file, in which a miss is the two marker words alone."""
    scene_id, object_id, _ = row.id("id").split("|", 2)
    try:
        hit = bool(caption_in(row.value("prediction")))
    except ValueError as error:
        raise row.error(f"the value {error}. Give a list of one text.") from None
    return _restated(row, item_id(scene_id, int(object_id)), hit=hit)


def _plain(row: Row) -> Row:
    """Our own record, which may call its prediction ``caption``, and name its object by scene and number."""
    added: dict[str, Any] = {}
    if not fields.names_any(row.fields, fields.ANSWERS) and (texts := fields_named(row.fields, ["caption"])):
        added["prediction"] = texts[0]
    if row.has("object_id") and row.has("scene_id") and not fields.names_any(row.fields, fields.IDS):
        added["id"] = item_id(row.id("scene_id"), integer(row, "object_id"))
    return replace(row, fields={**row.fields, **added}) if added else row
