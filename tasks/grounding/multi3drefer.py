"""Multi3DRefer: descriptions that fit no object, one or several."""

from __future__ import annotations

from spatial_evals.files.rows import read_rows
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.grounding import BoxSetF1
from spatial_evals.scorers.metric import Scorer
from spatial_evals.tasks.columns import one_of
from spatial_evals.tasks.grounding.base import Boxes
from spatial_evals.tasks.grounding.files import BoxFiles

# Zero, a single or multiple targets, without or with distractors of the same class.
SUBSETS = ("zt_wo_d", "zt_w_d", "st_wo_d", "st_w_d", "mt")


class Multi3DRefer(BoxFiles):
    many = True

    def load(self) -> list[Item]:
        table, *archives = self.files()
        rows = read_rows(table)
        boxes = Boxes(archives, rows)
        items = []
        for row in rows:
            subset, object_ids = one_of(row, "eval_type", SUBSETS), row.integers("object_ids")
            if subset.startswith("zt") == bool(object_ids):
                raise row.error(
                    f"eval_type is {subset}, but object_ids is {list(object_ids)}. Get the file again."
                )
            items.append(boxes.item(row, f"{row.id('scene_id')}_{row.id('ann_id')}", object_ids, subset))
        return items

    def scorers(self) -> list[Scorer]:
        return self._with_reach(BoxSetF1(SUBSETS))
