"""Other tools' Scan2Cap files, restated as records with an ``id``, a ``prediction`` and a box or verdict."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.extend import fields
from spatial_evals.extend.format import PLAIN, Answers, Format, OwnItems
from spatial_evals.files.reading import read_bytes, read_json
from spatial_evals.files.rows import Row, rows_of
from spatial_evals.joining.texts import gist
from spatial_evals.options import NO_CONTROL
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.geometry import CENTER_SIZE, Box, pairwise_ious
from spatial_evals.scorers.captions.dense import HIT, PROTOCOLS
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.scan2cap.annotations import Annotations, item_id
from spatial_evals.tasks.scan2cap.located import (
    BOXES,
    CAPTIONS,
    caption_in,
    fields_named,
    place_of,
    read_box,
    spelt_out,
)

# A detector's proposals in prediction files: captioned ones to match, and Chat-Scene's numbered ones.

MAX_PROPOSALS = 10_000  # of one scene

_LOCS = "a JSON object from each scene's id to its proposals' rows of centre and size"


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
    ious = pairwise_ious([box for _, box in proposals], [truths[object_id] for object_id in object_ids])
    best: dict[int, float] = defaultdict(float)
    chosen = {}
    for proposal, at, iou in zip(proposals, ious.argmax(axis=1), ious.max(axis=1), strict=True):
        if iou > best[object_ids[at]]:
            best[object_ids[at]], chosen[object_ids[at]] = iou, proposal
    return chosen


class Locs:
    """The boxes that Chat-Scene's ``pred_id`` counts, saved as JSON."""

    def __init__(self, path: Path):
        self._path = path
        if read_bytes(path).startswith((b"PK\x03\x04", b"\x80")):
            raise InputError(
                f"{path} is a pickle, which is never run. Save it as {_LOCS}: "
                'json.dump({scene: held["locs"].tolist() for scene, held in torch.load(PATH).items()}, FILE)'
            )
        self._scenes = read_json(path)
        if not isinstance(self._scenes, dict):
            raise InputError(f"{path} must be {_LOCS}, but it is no object.")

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


# The formats.

UNSTATED = (
    "says whether its object was hit, but not at what IoU. Give the one that its tool used: "
    "--threshold 0.5 or --threshold 0.25, which is the option threshold."
)
_KEY = re.compile(r"(\w+)\|(\d{1,9})\|.*")  # scene, object, name


class CaptionFiles(Format):
    """Our own record: a caption, and perhaps a box or a verdict on one."""

    id_parts = ("scene_id", "object_id")
    question: Sequence[str] = ()  # every item has the same
    others = ("hit", "pred_id")

    def read(self, rows: list[Row]) -> list[Row]:
        return self.restated([_normalised(row, self.benchmark.settings.box_format) for row in rows])

    def restated(self, rows: list[Row]) -> list[Row]:
        return list(map(self._restated, rows))

    def _restated(self, row: Row) -> Row:
        return row

    def identified(self, row: Row, key: str | None, **added: Any) -> Row:
        """Under the item's id alone, and without references that the data set has in full."""
        spent = (*fields.IDS, "object_id", *(() if self.is_inline else ("response_gt", "ref_captions")))
        return replace(
            row, fields={"id": key, **{n: v for n, v in row.fields.items() if n not in spent}, **added}
        )

    def convert(self, answers: Answers) -> list[Any]:
        contents, benchmark = [], self.benchmark
        for row, _, caption in answers:
            place = place_of(row, None)  # `read` has made each box two corners
            # Only a file without a miss says the same at either threshold.
            if HIT in place and not benchmark.options.threshold and not (benchmark.decided_at and place[HIT]):
                raise row.error(f"the record {UNSTATED}")
            if "box" in place and benchmark.settings.box_format:
                place = {"box": spelt_out(place["box"])}
            # A null caption is a failed call, unless the record says that nothing was found to describe.
            is_bare = not place or (caption is None and any(place.values()))
            contents.append(caption if is_bare else {"caption": "" if caption is None else caption, **place})
        return contents

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        items, protocol = super().own_items(found), self.benchmark.settings.protocol
        if PROTOCOLS[protocol].tokenised:
            raise OptionError(
                f"The protocol {protocol} takes its references from the data set's tokens. "
                "Leave out --inline-references."
            )
        if not any("box" in row.fields for row, _ in found) and not self.benchmark.scenes.replaced:
            return items
        known = self.benchmark.annotations  # only the data set has the true boxes
        if unknown := [item.id for item in items if item.id not in known.items]:
            raise InputError(f"{known.path} has no object {examples(unknown)}. Check the split.")
        return [replace(known.items[item.id], references=item.references) for item in items]


def _normalised(row: Row, box_format: str | None) -> Row:
    """With the caption as its prediction, and any box as two corners under the name box."""
    given = dict(row.fields)
    if isinstance(inner := given.get("prediction"), Mapping) and (captions := fields_named(inner, CAPTIONS)):
        given = {**inner, **given, "prediction": captions[0]}
    elif "caption" in given and given.keys().isdisjoint(fields.ANSWERS):
        given["prediction"] = given["caption"]
    if "box" in (place := place_of(replace(row, fields=given), box_format)):
        given = {name: value for name, value in given.items() if not fields_named({name: value}, BOXES)}
        given["box"] = spelt_out(place["box"])
    return replace(row, fields=given)


def _all_match(rows: Sequence[Row], name: str, pattern: str | re.Pattern[str]) -> bool:
    return all(re.fullmatch(pattern, str(row.fields.get(name)).strip()) for row in rows)


def _is_tools(rows: Sequence[Row]) -> bool:
    return any("iou_flag" in row.fields or "gt_id" in row.fields for row in rows)


class Leo(CaptionFiles):
    """There is no id, only the scene and the object's first description."""

    marks, question, keeps_order = "iou_flag", "description", True
    tool, protocol = "LEO", "leo"

    def _restated(self, row: Row) -> Row:
        # LEO adds a stop and a space to a description of one sentence.
        text = "".join(row.texts("response_gt")[:1] if row.has("response_gt") else ()).removesuffix(". ")
        return self.identified(row, row.fields.get("id"), hit=row.value("iou_flag"), description=text)

    def wordings(self, item: Item) -> list[tuple[str, str]]:
        return [("", item.references[0])]


class ChatScene(CaptionFiles):
    """``pred_id`` is a row of the scene's boxes, which are in another file."""

    marks = "gt_id"
    tool, protocol = "Chat-Scene", "chatscene"

    def matches(self, rows: Sequence[Row]) -> bool:
        return super().matches(rows) and not any("iou_flag" in row.fields for row in rows)

    def restated(self, rows: list[Row]) -> list[Row]:
        rows = [self.identified(row, item_id(row.id("scene_id"), integer(row, "gt_id"))) for row in rows]
        if self.benchmark.options.locs:
            locs = Locs(self.benchmark.options.locs)
            return [replace(row, fields={**row.fields, "box": locs.box(row)}) for row in rows]
        if not any("box" in row.fields for row in rows):
            warn_once(
                f"{rows[0].path} has Chat-Scene's layout, which holds no boxes. Name the JSON file of its "
                "proposals' boxes with --locs."
            )
        return rows


class Video3D(CaptionFiles):
    """``sample_id`` is the row of the object's first description, and a miss has an empty caption."""

    marks = ("sample_id", "pred_response")
    tool, protocol = "Video-3D-LLM", "video3d"

    def matches(self, rows: Sequence[Row]) -> bool:
        is_plain = _is_tools(rows) or any(_all_match([row], "id", r"\D.*_\d+") for row in rows)
        return super().matches(rows) and not is_plain and _all_match(rows, "sample_id", r"\d+")

    def restated(self, rows: list[Row]) -> list[Row]:
        by_row = {} if self.is_inline else {item.truth.first_row: item for item in self.benchmark.items}
        restated, references = [], dict[bool, list[frozenset[str]]]({True: [], False: []})
        for row in rows:
            item, hit = by_row.get(integer(row, "sample_id")), row.fields.get("pred_response") != ""
            own = frozenset(map(gist, row.texts("gt_response") if row.has("gt_response") else ()))
            is_other = bool(item and own and own.isdisjoint(map(gist, item.references)))
            scene_id = str(row.fields.get("scene") or "").rpartition("/")[2]
            if not self.is_inline and (not item or (hit and is_other) or scene_id not in ("", item.scene_id)):
                raise row.error(
                    f"sample_id {row.id('sample_id')} is not the row, from 0, of this object's first "
                    f"description in {self.benchmark.annotations.path}. Use the ScanRefer file that the "
                    "model was run on, in its own order."
                )
            if own:
                references[hit].append(own)
            restated.append(
                self.identified(row, item.id if item else row.id("sample_id"), hit=hit, scene=scene_id)
            )
        if stale := sum(map(set(references[True]).__contains__, references[False])):
            warn_once(
                f"{rows[0].path}: {stale:,} misses carry another object's references, as Video-3D-LLM and "
                "3DRS write a miss with those of the hit before it. Their scorer reads them, which can move "
                "BLEU-4 by nearly a point. Only --inline-references does the same."
            )
        return restated


class Keyed(CaptionFiles):
    """Scan2Cap's own file, in which a miss is the two marker words alone."""

    tool, protocol = "Scan2Cap and Vote2Cap-DETR", "scan2cap"

    def matches(self, rows: Sequence[Row]) -> bool:
        return _all_match(rows, "id", _KEY) and not _is_tools(rows)

    def _restated(self, row: Row) -> Row:
        if not (key := _KEY.fullmatch(row.id("id"))):
            raise row.error("the key is not a scene, an object and a name, with bars between them.")
        try:
            return self.identified(
                row, item_id(key[1], int(key[2])), hit=bool(caption_in(row.value("prediction")))
            )
        except ValueError as error:
            raise row.error(f"the value {error}. Give a list of one text.") from None


def _is_lone_proposal(row: Row) -> bool:
    """Whether it is a box that names its scene, and no object under any field."""
    if not row.has("scene_id") or not fields_named(row.fields, BOXES):
        return False
    holds_id = any(str(value).startswith(f"{row.id('scene_id')}_") for value in row.fields.values())
    return not (holds_id or row.has("object_id") or fields.holds(row.fields, fields.IDS))


class Proposals(CaptionFiles):
    """Scenes with lists of captioned boxes, or boxes that name a scene and no object."""

    def matches(self, rows: Sequence[Row]) -> bool:
        if self.is_inline or _is_tools(rows):
            return False
        has_scenes = any(_is_scene(row) and row.id("id") in self.benchmark.annotations.boxes for row in rows)
        return has_scenes or all(map(_is_lone_proposal, rows))

    def restated(self, rows: list[Row]) -> list[Row]:
        settings = self.benchmark.settings
        if settings.control != NO_CONTROL:
            raise OptionError(
                f"{rows[0].path} holds proposals, which are matched in the true rooms, so it cannot take the "
                f"control {settings.control}. Give each caption its object's id."
            )
        return match_proposals(rows, self.benchmark.annotations, settings.box_format)


FORMATS: dict[str, type[Format]] = {
    **{PLAIN: CaptionFiles, "leo": Leo, "chat-scene": ChatScene, "video-3d-llm": Video3D},
    **{"scan2cap": Keyed, "proposals": Proposals},
}
