"""Scan2Cap's ground truth: ScanRefer's descriptions, gathered by object, and the objects' boxes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item, Question
from spatial_evals.scorers.boxes.geometry import Box
from spatial_evals.scorers.captions.dense import joined
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.grounding.box_layouts import read_box_archive

QUESTION = "Describe the object."  # which one depends on the scene shown


@dataclass(frozen=True, slots=True)
class Described:
    """The ground truth of one object."""

    object_id: int
    box: Box
    first_row: int  # of its descriptions in the file, from 0
    tokenised: tuple[str, ...]  # its references under the protocols that use the file's tokens
    overlap: float | None = None  # of the box shown with the true one, where a control made that faulty


@dataclass(frozen=True)
class Annotations:
    path: Path
    items: Mapping[str, Item]  # in the order of their first descriptions
    boxes: Mapping[str, Mapping[int, Box]]  # by scene and id, those without a description too


def item_id(scene_id: str, object_id: int) -> str:
    return f"{scene_id}_{object_id}"


def read_annotations(descriptions: Path, archive: Path, with_tokens: bool) -> Annotations:
    rows = read_rows(descriptions)
    numbers: dict[tuple[str, int], list[int]] = {}
    for number, row in enumerate(rows):
        numbers.setdefault((row.id("scene_id"), integer(row, "object_id")), []).append(number)
    boxes = read_box_archive(archive, {scene_id for scene_id, _ in numbers})
    items = {}
    for (scene_id, object_id), own in numbers.items():
        key = item_id(scene_id, object_id)
        if (box := boxes.get(scene_id, {}).get(object_id)) is None:
            raise rows[own[0]].error(
                f"there is no box for {key} in {archive}. Check that these files are of the same split."
            )
        tokenised = tuple(joined(_tokens(rows[number])) for number in own if with_tokens)
        references = tuple(rows[number].text("description") for number in own)
        items[key] = Item(
            Question(key, scene_id, QUESTION), references, Described(object_id, box, own[0], tokenised)
        )
    return Annotations(descriptions, items, boxes)


def _tokens(row: Row) -> Sequence[str]:
    if not isinstance(row.fields.get("token"), list):
        raise row.error(
            "token must be a list of words, as this protocol's references are made from it. "
            "Use ScanRefer's own file, or the protocol chatscene or video3d."
        )
    return row.texts("token")
