"""ScanReQA: ScanQA's spatial relations asked both ways round, and objects' absolute positions."""

from __future__ import annotations

import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field

from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import NotFetchedError, is_offline
from spatial_evals.errors import InputError, MissingDataError, examples, warn_once
from spatial_evals.extend.context import Context
from spatial_evals.extend.format import PLAIN, Format, OwnItems
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.options import Shapes
from spatial_evals.records import Hints, Item, Question, Scene
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.scanreqa import (
    AbsoluteScorer,
    GuardedRelativeScorer,
    RelativeScorer,
    WithoutBases,
)
from spatial_evals.signature import with_options
from spatial_evals.tasks.qa.base import QAOptions, QuestionAnswering
from spatial_evals.tasks.qa.formats import QAFiles
from spatial_evals.tasks.qa.scanqa import read_item

# The four coordinates of a ScanReQA absolute question, each as a line such as `A. (1.20, 0.35, 0.80)`.
#
# Where the released file keeps them is unconfirmed, so every likely place is tried.

OUTPUTS = "output_cache/Eval_result_AbsSpatialQA"

_HUB = "EmbodiedCity/ScanReQA"
_MOST_DOWNLOADS = 3  # every model was asked the same questions, so more files would add nothing
_LETTERS = ("A", "B", "C", "D")
_NUMBER = r"[-+]?(?:\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,3})?"
_AXIS = rf"(?:[xyz] ?[=:] ?)?({_NUMBER})"
_POINT = re.compile(rf"[(\[<]?\s{{0,4}}{_AXIS}[,\s]{{1,6}}{_AXIS}[,\s]{{1,6}}{_AXIS}(?:\s{{0,4}}[)\]>])?")
_CHOICE = re.compile(rf"\(?\b([A-D])\b[\s.:)'\"=]{{0,6}}{_POINT.pattern}[,;]?")
_MIN_GAP = 0.5  # metres between generated options, so that one is clearly the closest
_SHELL = {"wall", "floor", "ceiling"}


def _lines(points: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return tuple(f"{letter}. ({', '.join(point)})" for letter, point in zip(_LETTERS, points, strict=True))


def in_text(text: str) -> tuple[str, ...] | None:
    found = _CHOICE.findall(text)[-4:]
    return (
        _lines([point for _, *point in found]) if tuple(choice[0] for choice in found) == _LETTERS else None
    )


def without_listed(text: str) -> str:
    return _CHOICE.sub("", text).rstrip() if in_text(text) else text


def in_fields(row: Row) -> tuple[str, ...] | None:
    """From a field named like options or choices, as a text, list or mapping; or from the fields A to D."""
    values = [
        value for name, value in row.fields.items() if re.search("option|choice|candidate", name.lower())
    ]
    for value in (*values, dict(row.fields)):
        if isinstance(value, dict):
            by_letter = {name.upper().removeprefix("OPTION_"): part for name, part in value.items()}
            value = [by_letter.get(letter) for letter in _LETTERS]
        if isinstance(value, str) and (lines := in_text(value)):
            return lines
        if isinstance(value, list) and len(value) == len(_LETTERS):
            points = [_point(part, letter) for part, letter in zip(value, _LETTERS, strict=True)]
            if all(points):
                return _lines(points)
    return None


def _point(value: Any, letter: str) -> tuple[str, ...]:
    if isinstance(value, dict):
        value = [value.get(axis) for axis in "xyz"]
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    found = _POINT.fullmatch(re.sub(rf"^\(?{letter}[.:)]? ?", "", text.strip()))
    return found.groups() if found else ()


def in_authors_outputs(data: DataFolder, items: Sequence[Item]) -> dict[str, tuple[str, ...]]:
    """From the instructions in the one output file that covers the most of these items."""
    best: dict[str, tuple[str, ...]] = {}
    references = {item.id: item.references[:1] for item in items}
    for path in _output_files(data):
        found = {}
        for row in read_rows(path):
            with suppress(InputError):  # a record of another form holds no options
                # Another right letter means that the options were in another order.
                same_order = references.get(row.id("source")) == row.texts("response_gt")[:1]
                if same_order and (lines := in_text(row.text("instruction"))):
                    found[row.id("source")] = lines
        best = max(best, found, key=len)
        if len(best) == len(items):
            break
    return best


def present_outputs(data: DataFolder) -> list[Path]:
    found = sorted((data.root / "scanreqa").glob(f"**/{PurePosixPath(OUTPUTS).name}/**/*.json*"))
    return [path for path in found if path.suffix in (".json", ".jsonl", ".gz")]


def _output_files(data: DataFolder) -> Iterator[Path]:
    yield from (present := present_outputs(data))
    if present or is_offline():
        return
    from spatial_evals.data.retrying import DownloadError
    from spatial_evals.data.transfer import store

    repository, remote = data.repository(_HUB), f"{OUTPUTS}/PC"
    try:
        names = sorted(name for name in repository.files(remote) if name.startswith(remote))
        for name in [name for name in names if name.endswith(".json")][:_MOST_DOWNLOADS]:
            target = data.root / "scanreqa" / name
            with repository.open(name) as file:
                store(file, target)
            repository.record(target)
            yield target
    except DownloadError as error:
        warn_once(f"The authors' outputs could not be downloaded from {remote} of {_HUB}: {error}.")


def generate(row: Row, scene: Scene, seed: int) -> tuple[str, ...] | None:
    """The referred object's centre under the official letter, among three other objects' centres."""
    letter, (target_id, *_) = row.texts("answers")[0].strip().upper(), row.integers("referred_obj_id")
    centres = [thing.center for thing in scene.objects if thing.id == target_id]
    if letter not in _LETTERS or not centres:
        return None
    others = sorted(thing.center for thing in scene.objects if thing.label not in _SHELL)
    dice = random.Random(f"{seed}/{row.id('question_id')}")
    dice.shuffle(others)
    while len(centres) < len(_LETTERS):
        if not others:  # a small room, which gets an empty place a metre from one that is taken
            (x, y, z), angle = dice.choice(centres), dice.uniform(0, math.tau)
            others.append((x + math.cos(angle), y + math.sin(angle), z))
        centre = others.pop(0)
        if all(math.dist(centre, taken) >= _MIN_GAP for taken in centres):
            centres.append(centre)
    centres.insert(_LETTERS.index(letter), centres.pop(0))
    return _lines([[f"{round(value, 2) + 0.0:.2f}" for value in centre] for centre in centres])


# The benchmarks.

_RELATIVE_ID = re.compile(r".+-\d+-\d+")


def _caption(value: Any) -> str | None:
    """An object's text, or its several texts joined. Anything else leaves it without a caption."""
    if isinstance(value, list):
        return " ".join(filter(None, map(_caption, value))) or None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (str, int, float) else None


def _item(row: Row) -> Item:
    item = read_item(row)
    targets = item.hints.target_ids
    listed = row.fields.get("object_captions")
    captions = list(map(_caption, listed if isinstance(listed, list) else [listed]))
    # Without one caption for each object, there is no telling which is whose.
    pairs = zip(targets, captions, strict=True) if len(captions) == len(targets) else ()
    by_object = {target: caption for target, caption in pairs if caption is not None}
    return replace(item, hints=Hints(targets, by_object), tags={})


def _grouped(relative: Sequence[Item], bases: Sequence[Item]) -> list[Item]:
    """Each group after its base. Like upstream, a group is the id less two characters, whatever they are."""
    base_by_id = {base.id: base for base in bases}
    groups = defaultdict(list)
    for item in relative:
        groups[item.id[:-2]].append(item)
    items = []
    for group, members in groups.items():
        # A base is shown the same captions as its group, so that recall compares like with like.
        base = base_by_id.get(group)
        heads = [replace(base, hints=replace(base.hints, captions=members[0].hints.captions))] if base else []
        items += [replace(item, group=group, truth=len(members), tags={}) for item in (*heads, *members)]
    return items


class Relative(QuestionAnswering):
    """The relative questions, together with the ScanQA questions that they were made from."""

    family = "scanqa"
    holds_coordinates = False

    @cached_property
    def bases(self) -> dict[str, Item]:
        return {item.id: item for item in map(read_item, read_rows(self.files()[1]))}

    def load(self) -> list[Item]:
        return _grouped([_item(row) for row in read_rows(self.files()[0])], list(self.bases.values()))

    def scorers(self) -> Sequence[Scorer]:
        groups = [GuardedRelativeScorer(), RelativeScorer(self.settings.credit_blanks)]
        return [*groups, *map(WithoutBases, super().scorers())]


class AbsoluteOptions(QAOptions):
    choices: Annotated[Literal["official", "generated"], Shapes.PROMPT | Shapes.SCORE] = Field(
        default="official",
        description="The authors' four coordinates, or ones from the scene's boxes (not comparable).",
    )


class Absolute(QuestionAnswering):
    """The coordinates are looked for only when a model is asked: scoring needs just the right letter."""

    options_model = AbsoluteOptions
    options: AbsoluteOptions
    family = "scanqa"
    holds_coordinates = True
    instruction = "Reply with the letter alone: A, B, C or D."

    @cached_property
    def _rows(self) -> dict[str, Row]:
        return {row.id("question_id"): row for row in read_rows(self.files()[0])}

    def load(self) -> list[Item]:
        return [_item(row) for row in read_rows(self.files()[0])]

    def skill(self, item: Item) -> str:
        return "place"

    @cached_property
    def _official(self) -> dict[str, tuple[str, ...]]:
        """The lines to add to each question; none where the question lists the coordinates itself."""
        found: dict[str, tuple[str, ...]] = {}
        for item in self.items:
            if in_text(item.question.text):
                found[item.id] = ()
            elif lines := in_fields(self._rows[item.id]):
                found[item.id] = lines
        if lacking := [item for item in self.items if item.id not in found]:
            found |= in_authors_outputs(self.data, lacking)
        return found

    def _choices(self, question: Question) -> tuple[str, ...] | None:
        if self.options.choices == "official":
            return self._official.get(question.id)
        return generate(
            self._rows[question.id], self.scenes.with_true_objects.get(question.scene_id), self.settings.seed
        )

    def in_context(self, question: Question, context: Context) -> Question:
        # An absent scene is reported with all the others.
        if self._can_tell(question):
            self.as_asked(question)
        return question

    def _can_tell(self, question: Question) -> bool:
        return self.options.choices == "official" or self.scenes.with_true_objects.has(question.scene_id)

    def _no_choices(self, question: Question) -> MissingDataError:
        others = (item.question for item in self.items if item.id != question.id)
        ids = [question.id, *(q.id for q in others if self._can_tell(q) and self._choices(q) is None)]
        which = f"{len(ids):,} of {len(self.items):,} questions ({examples(ids)})"
        if self.options.choices == "generated":
            return MissingDataError(
                f"No options can be generated for {which}: each needs a letter as its answer, and a "
                "scene with its referred_obj_id. Check the scenes, or choose the other questions with subset."
            )
        outputs = self.data.root / "scanreqa" / OUTPUTS
        kind: type[MissingDataError]
        kind, way = MissingDataError, f"Put other outputs of the authors under {outputs}."
        if not present_outputs(self.data):
            kind, way = (
                NotFetchedError,
                f"`spatial-evals fetch scanreqa_abs` gets those outputs into {outputs}.",
            )
        return kind(
            f"The options' A to D coordinates for {which} are neither in the questions of "
            f"{self.files()[0]}, nor in an options field, nor in the authors' cached outputs. Ways on:\n"
            f"  1. {way}\n"
            "  2. Use options generated from the scene's boxes: --choices generated (lm-eval: --metadata "
            "spatial_choices=generated; Inspect: -T choices=generated). Those scores are not comparable with "
            "published ones, and the signature says so."
            + "\n  3. Choose the other questions with subset."
            * (len(ids) < len(self.items))
        )

    def prepare(self, items: Sequence[Item]) -> None:
        if self.options.choices == "generated":
            self.scenes.with_true_objects.require(item.scene_id for item in items)
        elif not present_outputs(self.data):
            for item in items:
                self.as_asked(item.question)

    def possible_answers(self, question: Question) -> Sequence[str]:
        return _LETTERS  # also where the question lists the coordinates itself, and so has no choices

    def as_asked(self, question: Question) -> Question:
        lines = self._choices(question)
        if lines is None:
            raise self._no_choices(question)
        text = without_listed(question.text) if lines else question.text
        return replace(question, text=text, choices=lines)

    def scorers(self) -> Sequence[Scorer]:
        return [AbsoluteScorer(), *super().scorers()]

    def signature(self) -> dict[str, str]:
        if self.options.choices == "official":
            return super().signature()
        origin = {"objects": self.scenes.with_true_objects.origin(), "seed": self.settings.seed}
        return super().signature() | {"choices": with_options("generated-not-comparable", origin)}


class RelativeFiles(QAFiles):
    benchmarks = (Relative,)

    def ignores(self, item_id: str) -> bool:
        return item_id in self.benchmark.bases

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        items = super().own_items(found)
        if not (relative := [item for item in items if _RELATIVE_ID.fullmatch(item.id)]):
            raise InputError(
                f"None of the ids ({examples(item.id for item in items)}) is a relative question's, such as "
                "val-scene0011-2-0. Give the relative predictions too, with their ids in source."
            )
        return _grouped(relative, items)


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: RelativeFiles}
