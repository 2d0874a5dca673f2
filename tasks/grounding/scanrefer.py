"""ScanRefer: one object for each description."""

from __future__ import annotations

from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.grounding import BoxAccuracy
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import integer, one_of
from spatial_evals.tasks.grounding.base import Boxes
from spatial_evals.tasks.grounding.files import BoxFiles, whole_number

SUBSETS = ("unique", "multiple")


def _item_id(row: Row) -> str:
    return f"{row.id('scene_id')}_{integer(row, 'object_id')}_{integer(row, 'ann_id')}"


class ScanRefer(BoxFiles):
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

    def record_id(self, row: Row) -> str | None:
        parts = (row.fields.get("scene_id"), whole_number(row, "object_id"), whole_number(row, "ann_id"))
        return None if None in parts else "_".join(str(part).strip() for part in parts)

    def scorers(self) -> list[Scorer]:
        return self._with_reach(BoxAccuracy(SUBSETS))
