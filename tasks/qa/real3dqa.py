"""Real-3DQA: SQA3D without the questions that text alone answers, and questions at four headings."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from spatial_evals.errors import InputError, warn_once
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item, Pose
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.rotation import RotationScorer
from spatial_evals.tasks.qa.rotation_files import grouped, name_turns
from spatial_evals.tasks.qa.sqa3d import Situated, read_pose, situated_item


def _item(row: Row, item_id: str, group: str | None = None) -> Item:
    return situated_item(row, item_id, row.texts("answer"), _pose(row), group)


def _pose(row: Row) -> Pose | None:
    # The pose's format is unconfirmed, and scoring and most contexts do without it.
    try:
        return read_pose(row)
    except InputError:
        warn_once(
            f"{row.path} has poses that cannot be read, so those questions get none. "
            "A pose is a position with x and y, and a rotation with z and w."
        )
        return None


class Real3DQA(Situated):
    def load(self) -> list[Item]:
        (path,) = self.files()
        return [_item(row, row.id("question_id")) for row in read_rows(path)]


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
        return [RotationScorer(), *super().scorers()]

    def official_ids(self, files: Sequence[tuple[Path, Sequence[str]]]) -> Sequence[Sequence[str]]:
        return name_turns(files)

    def adopt(self, items: Sequence[Item]) -> list[Item]:
        return super().adopt(grouped(items))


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
