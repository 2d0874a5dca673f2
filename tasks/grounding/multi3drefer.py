"""Multi3DRefer: descriptions that fit no object, one or several."""

from __future__ import annotations

from spatial_evals.extend.format import PLAIN, Format
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.grounding import BoxSetF1
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import one_of
from spatial_evals.tasks.grounding.base import Boxes, BoxGrounding
from spatial_evals.tasks.grounding.formats import BoxFiles, M3DRef


class Multi3DRefer(BoxGrounding):
    many = True
    # Zero, a single or multiple targets, without or with distractors of the same class.
    subsets: tuple[str, ...] = ("zt_wo_d", "zt_w_d", "st_wo_d", "st_w_d", "mt")

    def load(self) -> list[Item]:
        table, *archives = self.files()
        rows = read_rows(table)
        boxes = Boxes(archives, rows)
        items = []
        for row in rows:
            item_id, object_ids = f"{row.id('scene_id')}_{row.id('ann_id')}", row.integers("object_ids")
            items.append(boxes.item(row, item_id, object_ids, self._subset(row, len(object_ids))))
        return items

    def _subset(self, row: Row, targets: int) -> str:
        subset = one_of(row, "eval_type", self.subsets)
        if subset.startswith("zt") == bool(targets):
            object_ids = list(row.integers("object_ids"))
            raise row.error(f"eval_type is {subset}, but object_ids is {object_ids}. Get the file again.")
        return subset

    def scorers(self) -> list[Scorer]:
        return self._with_reach(BoxSetF1(self.subsets))


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {PLAIN: BoxFiles, "m3dref-clip": M3DRef}
