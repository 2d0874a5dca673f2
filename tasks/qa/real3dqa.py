"""Real-3DQA: SQA3D without the questions that text alone answers, and questions at four headings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from spatial_evals.errors import InputError, SpatialEvalsError, warn_once
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.extend.format import PLAIN, Format, OwnItems
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.joining.texts import gist
from spatial_evals.records import Item, Pose
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.protocols import matcher_of
from spatial_evals.scorers.qa.rotation import GuardedRotationScorer, RotationScorer
from spatial_evals.tasks.qa.sqa3d import Situated, SituatedFiles, read_items, read_pose, situated_item

SQA3D = "sqa3d"


def _item(row: Row, item_id: str, group: str | None = None) -> Item:
    return situated_item(row, item_id, row.texts("answer"), _pose(row), group)


def _pose(row: Row) -> Pose | None:
    # The pose's format is unconfirmed, and scoring and most contexts do without it.
    try:
        return read_pose(row)
    except InputError:
        warn_once(
            f"{row.path} has poses that cannot be read, so those count as absent. "
            "A pose is a position with x and y, and a rotation with z and w."
        )
        return None


def originals(items: Iterable[Item], sqa3d: Iterable[Item]) -> dict[str, Item]:
    """By id, SQA3D's item with the same scene, situation and question. An id alone proves nothing."""

    def key(item: Item) -> tuple[str, str, str]:
        return item.scene_id, gist(item.question.situation), gist(item.question.text)

    alike = defaultdict(list)
    for original in sqa3d:
        alike[key(original)].append(original)
    found = {}
    for item in items:
        fitting = [one for one in alike[key(item)] if one.id == item.id] or alike[key(item)]
        if len({one.question.pose for one in fitting}) == 1:
            found[item.id] = fitting[0]
    return found


class Real3DQA(Situated):
    """A row without a pose takes SQA3D's. Without those files it can be scored, but not asked or signed."""

    _lacking: SpatialEvalsError | None = None

    def load(self) -> list[Item]:
        (path,) = self.files()
        items = [_item(row, row.id("question_id")) for row in read_rows(path)]
        if not self.scenes.shows_viewer or all(item.question.pose for item in items):
            return items
        try:
            files = load_catalogue().entry(SQA3D).splits["test"].files
            found = originals(items, read_items(*map(self.data.require, files)))
        except SpatialEvalsError as error:
            why = f"{path} lacks poses, which are taken from SQA3D's test files unless you set viewer=none."
            error.args = (f"{why} {error}",)
            self._lacking = error
            return items
        return [_posed(item, found.get(item.id)) for item in items]

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        if self._lacking:
            raise self._lacking.with_traceback(None)
        return items


def _posed(item: Item, original: Item | None) -> Item:
    if not (original and (pose := original.question.pose)) or item.question.pose not in (None, pose):
        return item
    return replace(item, question=replace(item.question, pose=replace(pose, lender=SQA3D)))


class Real3DQARotation(Situated):
    """Four files, at 0, 90, 180 and 270 degrees. A turned id is the base id with 01, 02 or 03 appended."""

    def load(self) -> list[Item]:
        base_file, *turned_files = self.files()
        groups: dict[str, list[Item]] = {}
        for row in read_rows(base_file):
            base_id = row.id("question_id")
            groups.setdefault(base_id, []).append(_item(row, base_id, base_id))
        base_ids = set(groups)
        for turn, path in enumerate(turned_files, 1):
            for item in _turned_items(path, turn, base_ids):
                groups.setdefault(item.group or "", []).append(item)
        return [item for members in groups.values() for item in members]

    def scorers(self) -> Sequence[Scorer]:
        credit = self.settings.credit_blanks
        is_right = matcher_of("real3dqa", self.family, credit).refined
        return [GuardedRotationScorer(), RotationScorer(is_right, credit), *super().scorers()]


def _turned_items(path: Path, turn: int, base_ids: set[str]) -> list[Item]:
    rows = read_rows(path)
    ids = [row.id("question_id") for row in rows]
    # Some copies repeat the base ids in every file; those get their suffix here.
    if base_ids.issuperset(ids):
        ids = [f"{base_id}{turn:02d}" for base_id in ids]
    for row, item_id in zip(rows, ids, strict=True):
        if not item_id.endswith(f"{turn:02d}"):
            raise row.error(
                f"id {item_id} should end in {turn:02d}. Check that this is the {90 * turn} degree file."
            )
    return [_item(row, item_id, item_id[:-2]) for row, item_id in zip(rows, ids, strict=True)]


# Real-3DQA's four prediction files, one for each heading.

_SUFFIXES = ("", "01", "02", "03")
_ANGLES = ["0", "90", "180", "270"]


class RotationFiles(SituatedFiles):
    benchmarks = (Real3DQARotation,)

    def renumber(self, files: Sequence[tuple[Path, Sequence[str]]]) -> Sequence[Sequence[str]]:
        """Give turned records the ids of the released files, where only their file tells the heading."""
        named = [ids for _, ids in files]
        if len(files) != len(_SUFFIXES):
            return named
        base, *turned = _by_angle([path for path, _ in files])
        base_ids = set(named[base])
        if any(item_id[:-2] in base_ids for item_id in base_ids):  # shards, each with all four headings
            return named
        for suffix, index in zip(_SUFFIXES[1:], turned, strict=True):
            ids = named[index]
            if _mostly_in(ids, base_ids):
                named[index] = [item_id + suffix for item_id in ids]
            elif _mostly_in([item_id[:-2] for item_id in ids], base_ids) and ids[0][-2:] not in _SUFFIXES:
                # Upstream never looks at the suffix, so a file may have any.
                named[index] = [item_id[:-2] + suffix for item_id in ids]
        return named

    def own_items(self, found: OwnItems) -> Sequence[Item]:
        """In their groups, each of which is about one scene."""
        items = super().own_items(found)
        if any(item.id.startswith("record") for item in items):
            raise InputError("Some records have no question_id, which is what joins the four headings.")
        groups = _groups_of({item.id for item in items})
        ordered = sorted(items, key=lambda item: (groups[item.id], item.id))
        scenes = {groups[item.id]: item.scene_id for item in reversed(ordered)}
        return [
            replace(item, group=group, question=replace(item.question, scene_id=scenes[group]))
            for item in ordered
            for group in [groups[item.id]]
        ]


def _mostly_in(ids: Sequence[str], others: Collection[str]) -> bool:
    return 2 * sum(item_id in others for item_id in ids) > min(len(ids), len(others))


def _by_angle(paths: Sequence[Path]) -> Sequence[int]:
    """In the order of the angles in their names, if they have them: a shell sorts 180 before 90."""
    numbers = [re.findall(r"\d+", str(path)) for path in paths]
    for column in zip(*map(reversed, numbers), strict=False):
        angles = [number.lstrip("0") or "0" for number in column]
        if sorted(angles) == sorted(_ANGLES):
            return [angles.index(angle) for angle in _ANGLES]
    return range(len(paths))


def _groups_of(ids: Collection[str]) -> dict[str, str]:
    """Each id's group, which is its base id. A base id may itself end in 01."""
    stems = {item_id: item_id[:-2] for item_id in ids if item_id[-2:] in _SUFFIXES[1:]}
    base_lengths = {len(stem) for stem in stems.values() if stem in ids}
    return {
        item_id: stems[item_id] if item_id in stems and len(item_id) - 2 in base_lengths else item_id
        for item_id in ids
    }


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: RotationFiles}
