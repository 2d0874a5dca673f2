"""3D object detection on ScanNet. It is scored offline only, and an item is a scene."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from spatial_evals.errors import InputError, MissingDataError, OptionError, examples, warn_once
from spatial_evals.extend import fields
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.format import PLAIN, Answers, Format
from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.files.opening import read_ids, read_records
from spatial_evals.files.reading import parse_json, unwrapped
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.options import Names, Options, Shapes, UserPath
from spatial_evals.records import Item, Presentation, Prompt, Question, Scene
from spatial_evals.scene.proposals.options import corners
from spatial_evals.scene.scannet.scan import Scan
from spatial_evals.scorers.answers.traces import without_reasoning
from spatial_evals.scorers.boxes.detection import IGNORED, Detections, MeanAveragePrecision
from spatial_evals.scorers.boxes.geometry import BOX_FORMAT, Box, as_box, as_number
from spatial_evals.scorers.metric import Scorer
from spatial_evals.signature import short_hash
from spatial_evals.tasks.columns import integer
from spatial_evals.tasks.grounding.box_layouts import AmbiguousError, box_in

# Ground truth for detection: a file of boxes by scene, or ScanNet's scans with its label table.

# The usual 18 classes by NYU40 id, in the order in which VoteNet and its successors number them.
SCANNET_CLASSES = {
    **{3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door", 9: "window", 10: "bookshelf"},
    **{11: "picture", 12: "counter", 14: "desk", 16: "curtain", 24: "refrigerator", 28: "shower_curtain"},
    **{33: "toilet", 34: "sink", 36: "bathtub", 39: "other_furniture"},
}
MAX_BOXES = 20_000  # in one scene

_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(?:\.0+)?")
_SPELLINGS = {
    "refridgerator": "refrigerator",
    "showercurtain": "shower_curtain",
    "showercurtrain": "shower_curtain",
    "otherfurniture": "other_furniture",
    "garbagebin": "other_furniture",
}

Truth = dict[str, list[tuple[str, Box]]]  # each scene's targets, with their labels


def label_name(label: Any) -> str:
    """One spelling for a label, whether it is a number or a name. Raises ValueError for anything else."""
    if type(label) is int or (type(label) is float and label.is_integer()):
        return str(int(label))
    if not isinstance(label, str) or not label.strip():
        raise ValueError(f"has the label {str(label)[:40]!r}, which is neither a whole number nor a name")
    if whole := _WHOLE_NUMBER.fullmatch(label.strip()):
        return str(int(whole[1]))
    name = "_".join(label.lower().split())
    return _SPELLINGS.get(name, name)


def truth_from_file(path: Path) -> Truth:
    truth: Truth = {}
    for row in read_rows(path):
        scene_id, targets = row.id("scene_id"), row.value("targets")
        if scene_id in truth:
            raise row.error(f"the scene {scene_id} occurs twice. Give each scene one record.")
        if not isinstance(targets, list) or len(targets) > MAX_BOXES:
            raise row.error(
                f"targets must be a list of at most {MAX_BOXES:,} objects with a label and a box."
            )
        truth[scene_id] = []
        for number, target in enumerate(targets, 1):
            try:
                if not isinstance(target, dict) or not {"label", "box"} <= target.keys():
                    raise ValueError("lacks a label or a box")
                truth[scene_id].append((label_name(target["label"]), as_box(target["box"])))
            except ValueError as error:
                raise row.error(
                    f"target {number} {error}: {str(target)[:120]}. A box is {BOX_FORMAT}."
                ) from None
    return truth


def read_label_table(path: Path) -> dict[str, int]:
    """ScanNet's raw labels with their NYU40 ids."""
    rows = read_records(path, ("raw_category", "nyu40id"))
    return {row.id("raw_category"): integer(row, "nyu40id") for row in rows}


def truth_from_scans(scenes: Sequence[Scene], nyu40_ids: Mapping[str, int], table: Path) -> Truth:
    labels = {thing.label for scene in scenes for thing in scene.objects}
    if unknown := sorted(labels - nyu40_ids.keys()):
        raise InputError(
            f"{table} lacks the labels {examples(unknown)}, which the scans use. Check that it is "
            "scannetv2-labels.combined.tsv, or add a row for each. With the nyu40id 40 it is no target."
        )
    return {
        scene.id: [
            (SCANNET_CLASSES[nyu40_ids[thing.label]], corners(thing))
            for thing in scene.objects
            if nyu40_ids.get(thing.label) in SCANNET_CLASSES
        ]
        for scene in scenes
    }


# The benchmark.

MAX_CLASSES = 2000

_VALIDATION_SCANS = 312
_MOST_DRAWN = 50  # a detector lists hundreds, which would hide the room
_TRUTH_FILE = "detection/scenes.jsonl"
_NAMES = tuple(SCANNET_CLASSES.values())
_INDICES = tuple(map(str, range(len(_NAMES))))
_COLUMNS = ("boxes", "labels", "scores")
_SCORE_LIKE = re.compile("score|conf|prob", re.I)


class DetectionOptions(Options):
    ground_truth: Annotated[UserPath | None, Shapes.SCORE] = Field(
        default=None,
        description=f"A file of each scene's targets, if it is not {_TRUTH_FILE} in the data folder.",
    )
    label_table: Annotated[UserPath | None, Shapes.SCORE] = Field(
        default=None,
        description="ScanNet's scannetv2-labels.combined.tsv, to take the targets from its scans.",
    )
    scene_list: Annotated[UserPath | None, Shapes.SCORE] = Field(
        default=None, description="The scans to score, such as scannetv2_val.txt."
    )
    classes: Annotated[Names, Shapes.SCORE] = Field(
        default=(), description="The labels to score, if not all of them."
    )
    labels: Annotated[Literal["index", "nyu40"], Shapes.SCORE] = Field(
        default="index",
        description="Whether predicted numbers count 0 to 17 or are NYU40 ids.",
    )


class ScanNetDetection(Benchmark):
    options_model = DetectionOptions
    options: DetectionOptions

    @cached_property
    def _truth(self) -> Truth:
        options, chosen_folder = self.options, dict(self.scenes.sources["scannet"].options)["scannet_dir"]
        wants_scans = chosen_folder or options.label_table or options.scene_list
        if options.ground_truth and wants_scans:
            raise OptionError("Give either ground_truth, or scannet_dir, label_table and scene_list.")
        if not wants_scans and (path := options.ground_truth or self.data.find(_TRUTH_FILE)):
            return truth_from_file(path)
        folder = chosen_folder or self.data.root / "scannet"
        table = options.label_table or folder / "scannetv2-labels.combined.tsv"
        if not options.label_table and not table.is_file():
            raise MissingDataError(
                f"There is no ground truth for {self.entry.name}. Put a file of targets at "
                f"{self.data.root / _TRUTH_FILE} or name it with --ground-truth. Or put the scans under "
                f"{folder / 'scans'} and ScanNet's label table at {table}."
            )
        nyu40_ids, scene_ids = read_label_table(table), self._scan_ids(folder)
        if withheld := [key for key in scene_ids if (scan := Scan.find(folder, key)) and scan.is_test_scan]:
            raise MissingDataError(
                f"ScanNet publishes no objects for its test scans, so {examples(withheld)} cannot be scored. "
                "Name annotated scans with --scene-list."
            )
        scenes = self.scenes.with_true_objects
        scenes.require(scene_ids)
        scenes.require_true_frame(scene_ids)
        return truth_from_scans(list(map(scenes.get, scene_ids)), nyu40_ids, table)

    def _scan_ids(self, folder: Path) -> list[str]:
        listing = self.options.scene_list or folder / "scannetv2_val.txt"
        if self.options.scene_list or listing.is_file():
            return sorted(set(read_ids(listing)))
        names = {path.name for pattern in ("scans/*", "*") for path in folder.glob(pattern)}
        if not (found := sorted(name for name in names if Scan.find(folder, name))):
            raise MissingDataError(
                f"There are no scans under {folder}. Name their folder with --scannet-dir."
            )
        if len(found) > _VALIDATION_SCANS and not self.settings.subset:
            raise MissingDataError(
                f"{folder} has {len(found):,} scans, and there is no {listing} to tell the validation scans "
                "from the others. Put it there, or name a list with --scene-list."
            )
        warn_once(f"There is no {listing}, so all {len(found):,} scans are scored.")
        return found

    @cached_property
    def _all_classes(self) -> Sequence[str]:
        present = {label for targets in self._truth.values() for label, _ in targets}
        if len(present) > MAX_CLASSES:
            raise InputError(f"The targets have {len(present):,} labels. The limit is {MAX_CLASSES:,}.")
        usual = next((names for names in (_NAMES, _INDICES) if present.issubset(names)), None)
        return usual or sorted(present, key=lambda label: label.zfill(20) if label.isdigit() else label)

    @cached_property
    def _classes(self) -> dict[str, int]:
        """The index of each class that is scored."""
        every = self._all_classes  # outside the try, as its errors are not the option's
        try:
            chosen = [self._name(label) for label in self.options.classes] or every
        except ValueError as error:
            raise OptionError(f"The option classes {error}.") from None
        if unknown := [name for name in chosen if name not in self._all_classes]:
            raise OptionError(
                f"No target is of the class {examples(unknown)}. "
                f"Choose from the ground truth's classes: {examples(self._all_classes, 20)}."
            )
        return {name: index for index, name in enumerate(dict.fromkeys(chosen))}

    def _name(self, label: Any) -> str:
        """A label as the ground truth spells it."""
        name = label_name(label)
        if self._all_classes is _INDICES and name in _NAMES:
            return _INDICES[_NAMES.index(name)]
        if self._all_classes not in (_NAMES, _INDICES) or not (name.isdecimal() and len(name) < 10):
            return name
        if self.options.labels == "nyu40":
            if not 1 <= int(name) <= 40:
                raise InputError(f"has the label {name}, which is no NYU40 id (leave out --labels nyu40)")
            return self._name(SCANNET_CLASSES.get(int(name), f"nyu40_{name}"))
        if self._all_classes is _NAMES and int(name) >= len(_NAMES):
            raise InputError(
                f"has the label {name}, which is not from 0 to 17 (for NYU40 ids, add --labels nyu40)"
            )
        return _NAMES[int(name)] if self._all_classes is _NAMES else name

    def load(self) -> list[Item]:
        items = []
        for scene_id, targets in self._truth.items():
            scored = [(self._classes[label], box) for label, box in targets if label in self._classes]
            items.append(Item(Question(scene_id, scene_id, ""), truth=Detections(*zip(*scored, strict=True))))
        return items

    def data_hash(self) -> str:
        # Of the targets alone: their file may hold one model's predictions too.
        return short_hash(json.dumps(scene) for scene in sorted(self._truth.items()))

    def signature(self) -> dict[str, str]:
        own = {}
        if self.options.classes:
            own["classes"] = f"{len(self._classes)}-{short_hash(sorted(self._classes))}"
        return own | ({"labels": "nyu40"} if self.options.labels == "nyu40" else {})

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        raise OptionError(f"{self.entry.name} has no prompts. Use `spatial-evals score`.")

    def scorers(self) -> list[Scorer]:
        return [MeanAveragePrecision(list(self._classes))]

    def parse(self, content: Any, item: Item) -> Detections | None:
        try:
            return self._read(content)
        except AmbiguousError as error:
            raise error.in_reply(item.id, content) from None
        except ValueError as error:
            if isinstance(content, str):
                return None
            raise InputError(
                f"The prediction for {item.id} {error}. Give a list of objects with a label, "
                f"a score and a box, {BOX_FORMAT}; or one object with the lists labels, scores and boxes."
            ) from None

    def plan(self, item: Item, answer: Any) -> Plan:
        names = list(self._classes)
        found = [row for row in zip(*Detections(*(answer or ())), strict=True) if row[0] != IGNORED]
        best = sorted(found, key=lambda row: -row[2])[:_MOST_DRAWN]
        true = zip(item.truth.classes, item.truth.boxes, strict=True)
        outlines = [Outline.between("true", box, names[index]) for index, box in true]
        outlines += [Outline.between("predicted", box, names[index]) for index, box, _ in best]
        note = f"Of {len(found):,} detections, the {len(best)} with the highest scores are drawn."
        return Plan(outlines, note=note if len(best) < len(found) else "", draws_answer=True)

    def _read(self, content: Any) -> Detections:
        box_format, is_text = self.settings.box_format, isinstance(content, str)
        value = parse_json(unwrapped(without_reasoning(content))) if is_text else content
        boxes, labels, scores = _columns(value)
        classes, checked, ranks, known = [], [], [], self._class_of_label
        for number, (box, label, score) in enumerate(zip(boxes, labels, scores, strict=True), 1):
            try:
                if type(label) not in (int, str) or (index := known.get(label)) is None:
                    index = known[label] = self._classes.get(self._name(label), IGNORED)
                ranks.append(score if type(score) is float and math.isfinite(score) else _score(score))
                checked.append(box_in(box, box_format, is_text))
            except AmbiguousError:
                raise
            except ValueError as error:
                raise ValueError(f"has a box, number {number}, that {error}: {str(box)[:120]}") from None
            classes.append(index)
        return Detections(classes, checked, ranks)

    @cached_property
    def _class_of_label(self) -> dict[Any, int]:
        return {}

    def require_a_class(self, answers: Answers) -> None:
        """A file in another vocabulary would score 0."""
        others: set[str] = set()
        for _, _, content in answers:
            with suppress(ValueError, InputError):  # which parse reports, with the item
                others.update(map(self._name, _columns(content)[1]))
            if not others.isdisjoint(self._all_classes):
                return
        if others:
            raise InputError(
                f"{answers[0][0].path} has only labels that are no class: {examples(sorted(others))}. "
                f"Use those of the ground truth: {examples(self._all_classes, 20)}."
            )


class DetectionFiles(Format):
    benchmark: ScanNetDetection
    id, others = ("scene_id", *fields.IDS), ("predictions", *_COLUMNS)

    def read(self, rows: list[Row]) -> list[Row]:
        return list(map(_with_prediction, rows))

    def convert(self, answers: Answers) -> list[Any]:
        self.benchmark.require_a_class(answers)
        return [content for _, _, content in answers]  # `parse` follows box_format


def _with_prediction(row: Row) -> Row:
    content = row.fields.get("predictions")
    if content is None and row.has("boxes"):
        content = {name: row.value(name) for name in _COLUMNS if row.has(name)}
        if all(isinstance(cell, str) for cell in content.values()):  # a table's cells, each of them JSON
            content = "{" + ", ".join(f'"{name}": {cell}' for name, cell in content.items()) + "}"
    elif content is None and row.has("box"):
        raise row.error("this is one detection. Give each scene one record, with a list of predictions.")
    if content is None or row.has("prediction"):
        return row
    return replace(row, fields={**row.fields, "prediction": content})


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: DetectionFiles}


def _score(value: Any) -> float:
    with suppress(ValueError, OverflowError):
        if math.isfinite(score := as_number(value)):
            return score
    raise ValueError(f"has the score {str(value)[:40]}, which is not a finite number")


def _columns(value: Any) -> list[Sequence[Any]]:
    """A scene's boxes, labels and scores. Where none has a score, they rank in the order listed."""
    if isinstance(value, Mapping) and "boxes" in value:
        columns, first = [value.get(name) for name in _COLUMNS], value
    elif isinstance(value, list | tuple) and all(isinstance(part, dict) for part in value):
        columns = [[part.get(name) for part in value] for name in ("box", "label", "score")]
        first = value[0] if value else {}
    else:
        raise ValueError(f"is {str(value)[:60]}")
    boxes, labels, scores = (_listed(column) for column in columns)
    if boxes is None or labels is None:
        raise ValueError("lacks a list of boxes or of labels")
    if columns[2] is None or (scores and all(score is None for score in scores)):
        if others := [name for name in first if _SCORE_LIKE.search(str(name)) and first[name] is not None]:
            raise ValueError(f"has the field {others[0]}, which is not read, and no scores")
        warn_once(
            "Some scenes' detections have no scores. Each counts as 1, and they rank in the order listed."
        )
        scores = [1.0] * len(boxes)
    if scores is None or not len(boxes) == len(labels) == len(scores):
        raise ValueError("does not have one label and one score for each box")
    if len(boxes) > MAX_BOXES:
        raise ValueError(f"has more than the limit of {MAX_BOXES:,} boxes")
    return [boxes, labels, scores]


def _listed(column: Any) -> list[Any] | None:
    """A column as a list of plain values, whether it is an array or holds arrays."""
    if hasattr(column, "tolist"):
        column = column.tolist()
    elif isinstance(column, list | tuple) and not {list, float, int, str}.issuperset(map(type, column)):
        column = [part.tolist() if hasattr(part, "tolist") else part for part in column]
    return list(column) if isinstance(column, list | tuple) else None
