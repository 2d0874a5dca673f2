"""The context that gives the model no scene."""

from __future__ import annotations

from spatial_evals.extend.context import Context
from spatial_evals.records import Hints, Presentation, Question


class Blind(Context):
    uses_scenes = False

    def present(self, question: Question, hints: Hints) -> Presentation:
        return Presentation()
