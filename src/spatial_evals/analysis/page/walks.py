"""Where a viewer went and what it saw there, for the contexts in which one moves about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spatial_evals.analysis.page.results import Shown
from spatial_evals.records import Asset, Item, Look, Question


class Walks:
    """A run's own walks, or else those that its context scripts. The pictures are drawn again from them."""

    def __init__(self, result: Shown):
        self._evaluation, self._context = result.evaluation, result.evaluation.asking_context
        calls = (item.prediction.call for item in result.report.items)
        self._own = {call.id: call.walk.looks for call in calls if call and call.walk}

    def _of(self, item: Item) -> tuple[Question, Sequence[Look]]:
        question = self._evaluation.shown.show(self._evaluation.question(item))
        return question, self._own.get(item.id) or self._context.looks(question)

    def path(self, item: Item, _: Any) -> list[Any] | None:
        """Each look's words, and unless it was a bad call its x, y and heading."""
        looks = self._of(item)[1]
        return [[words, eye and [round(number, 2) for number in eye[:3]]] for words, eye in looks] or None

    def pictures(self, item: Item) -> Sequence[Asset]:
        return self._context.seen(*self._of(item))
