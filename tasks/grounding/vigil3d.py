"""ViGiL3D: linguistically varied descriptions of ScanNet and ScanNet++ scenes."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.errors import warn_once
from spatial_evals.files.rows import Row
from spatial_evals.records import Item
from spatial_evals.scene.scannet.ids import is_scannet_id
from spatial_evals.tasks.grounding.multi3drefer import Multi3DRefer


class ViGiL3D(Multi3DRefer):
    subsets = ("zt", "st", "mt")  # zero, a single or multiple targets

    def _subset(self, row: Row, targets: int) -> str:
        return self.subsets[min(targets, 2)]

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        """No source reads ScanNet++. A user who has put some of its scenes in a table must give them all."""
        items = super().askable(items)
        others = {key for key in self.scenes.ids if not is_scannet_id(key)}
        if not (self._shows_scenes or self.scores_candidates) or any(map(self.scenes.has, others)):
            return items
        kept = [item for item in items if item.scene_id not in others]
        if 0 < len(kept) < len(items):
            warn_once(
                f"{self.entry.name} leaves out {len(items) - len(kept):,} of {len(items):,} items, as no "
                "source has labelled objects for ScanNet++. The score is of its ScanNet part."
            )
        return kept or items
