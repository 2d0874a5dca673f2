"""``spatial/prior``: answers from a question's first words, and never looks at the scene."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.analysis.audit.prior import Prior
from spatial_evals.plugins.baselines.fitted import FittedBaseline
from spatial_evals.plugins.baselines.reading import Asked
from spatial_evals.records import Item


class TextPrior(FittedBaseline):
    """The commonest answer to questions that start alike."""

    name = "spatial/prior"

    def _fit(self, items: Sequence[Item]) -> None:
        self._prior = Prior(items)

    def _answer(self, asked: Asked) -> str:
        return self._prior.answer(asked.question)
