"""ScanRefer: one object for each description."""

from __future__ import annotations

from spatial_evals.extend.format import PLAIN, Format
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.grounding import BoxAccuracy
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import integer, one_of
from spatial_evals.tasks.grounding.base import Boxes, BoxGrounding
from spatial_evals.tasks.grounding.formats import BoxFiles, M3DRef

SUBSETS = ("unique", "multiple")


def _item_id(row: Row) -> str:
    return f"{row.id('scene_id')}_{integer(row, 'object_id')}_{integer(row, 'ann_id')}"


class ScanRefer(BoxGrounding):
    def load(self) -> list[Item]:
        descriptions, labels, *archives = self.files()
        subsets = {_item_id(row): one_of(row, "eval_type", SUBSETS) for row in read_rows(labels)}
        rows = read_rows(descriptions)
        boxes = Boxes(archives, rows)
        items = []
        for row in rows:
            if (item_id := _item_id(row)) not in subsets:
                raise row.error(
                    f"{labels} has no eval_type for {item_id}. Check that both are of the same split."
                )
            items.append(boxes.item(row, item_id, [integer(row, "object_id")], subsets[item_id]))
        return items

    def scorers(self) -> list[Scorer]:
        return self._with_reach(BoxAccuracy(SUBSETS))


class ScanReferFiles(BoxFiles):
    id_parts = ("scene_id", "object_id", "ann_id")


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: ScanReferFiles, "m3dref-clip": M3DRef}
