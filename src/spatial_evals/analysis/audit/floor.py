"""The blind floor: what the best model that can be fitted on another split answers, without any scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spatial_evals.analysis.audit.classifier import Classifier
from spatial_evals.analysis.audit.prior import Prior, items_like, other_split
from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item, Reply


@dataclass(frozen=True, slots=True)
class Floor:
    """A blind model's replies, with the model's name and the split that it was fitted on."""

    model: str
    split: str
    replies: tuple[Reply, ...]

    @property
    def label(self) -> str:
        """Which floor this is, for a table."""
        return f"{self.model}, fitted on {self.split}"


def blind_floor(evaluation: Evaluation, items: Sequence[Item] | None = None) -> Floor | None:
    """The floor on these items, by default the evaluation's. None if no other split is on disk.

    It is ``spatial/learned``, or ``spatial/prior`` where the other split is too small for a classifier.
    """
    split = other_split(evaluation)
    if split is None:
        return None
    examples = items_like(evaluation, split)
    asked = [item.question for item in (evaluation.items if items is None else items)]
    try:
        model = "spatial/learned"
        answers = Classifier(examples).answers([q.situation for q in asked], [q.text for q in asked])
    except OptionError:
        model, prior = "spatial/prior", Prior(examples)
        answers = [prior.answer(question.text) for question in asked]
    return Floor(model, split, tuple(Reply(q.id, answer) for q, answer in zip(asked, answers, strict=True)))
