"""ViGiL3D: linguistically varied descriptions of ScanNet and ScanNet++ scenes."""

from __future__ import annotations

from spatial_evals.files.rows import read_rows
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.grounding import BoxSetF1
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.grounding.base import Boxes
from spatial_evals.tasks.grounding.files import BoxFiles

SUBSETS = ("zt", "st", "mt")  # zero, a single or multiple targets


class ViGiL3D(BoxFiles):
    many = True

    def load(self) -> list[Item]:
        table, *archives = self.files()
        rows = read_rows(table)
        boxes = Boxes(archives, rows)
        items = []
        for row in rows:
            item_id, object_ids = f"{row.id('scene_id')}_{row.id('ann_id')}", row.integers("object_ids")
            items.append(boxes.item(row, item_id, object_ids, SUBSETS[min(len(object_ids), 2)]))
        return items

    def scorers(self) -> list[Scorer]:
        return self._with_reach(BoxSetF1(SUBSETS))
