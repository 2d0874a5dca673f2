"""The benchmark's own picture."""

from __future__ import annotations

from spatial_evals.context import Context
from spatial_evals.records import Hints, Presentation, Question


class OwnImage(Context):
    uses_scenes = False
    sends_images = True

    def present(self, question: Question, hints: Hints) -> Presentation:
        return Presentation(images=(question.assets["image"],))
