"""ViGiL3D: linguistically varied descriptions of ScanNet and ScanNet++ scenes."""

from __future__ import annotations

from spatial_evals.files.rows import Row
from spatial_evals.tasks.grounding.multi3drefer import Multi3DRefer


class ViGiL3D(Multi3DRefer):
    subsets = ("zt", "st", "mt")  # zero, a single or multiple targets

    def _subset(self, row: Row, targets: int) -> str:
        return self.subsets[min(targets, 2)]
