"""Sr3D: Nr3D's task on descriptions from templates, broken down by the relation that they state."""

from __future__ import annotations

from dataclasses import replace

from spatial_evals.files.rows import Row
from spatial_evals.records import Item
from spatial_evals.tasks.columns import one_of
from spatial_evals.tasks.grounding.nr3d import Nr3D

RELATIONS = ("horizontal", "between", "allocentric", "vertical", "support")


class Sr3D(Nr3D):
    columns = (*Nr3D.columns, "coarse_reference_type")

    def item(self, number: int, row: Row) -> Item:
        relation = one_of(row, "coarse_reference_type", RELATIONS)
        return replace(super().item(number, row), tags={"relation": relation})
