"""``spatial/learned``: answers from all the words of a question and its situation, without the scene."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.analysis.audit.classifier import Classifier
from spatial_evals.plugins.baselines.fitted import FittedBaseline
from spatial_evals.plugins.baselines.reading import Asked
from spatial_evals.records import Item


class LearnedBaseline(FittedBaseline):
    """The audit's blind floor, as a model."""

    name = "spatial/learned"
    telltale_start = 5  # it remembers much of its split, so even a short run there would mislead

    def _fit(self, items: Sequence[Item]) -> None:
        self._classifier = Classifier(items)

    def _answer(self, asked: Asked) -> str:
        return self._classifier.answers([asked.situation], [asked.question])[0]
