"""The blind floor: what the best model that can be fitted on another split answers, without any scene."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import MissingDataError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL, Shapes
from spatial_evals.records import Item, Reply
from spatial_evals.report import Report
from spatial_evals.runs.blind_models import Classifier, Prior, candidate_splits, items_like, other_split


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


def floor_report(like: Report, ids: Collection[str], stored: Evaluation) -> Report:
    """The floor on these items of a result, scored alike but by no judge. Raises if there is none.

    ``stored`` is the result's evaluation on this machine.
    """
    kept = ("protocol", "data_dir")
    options = {n: v for n, v in stored.options.items() if n in kept or stored.shapes(n) is Shapes.ALL}
    with without_downloads():
        evaluation = Evaluation(like.benchmark, **options, context=EXTERNAL)
        if not (splits := candidate_splits(evaluation)):
            raise MissingDataError(
                f"{like.benchmark} has no other split with answers in words to fit one on."
            )
        if evaluation.fixed_fields["data"] != like.signature_fields.get("data"):
            raise MissingDataError("The data folder holds other files than the model was scored against.")
        floor = blind_floor(evaluation, [item for item in evaluation.items if item.id in ids])
        if floor is None:
            raise MissingDataError(
                "The data folder has no other split to fit one on. "
                f"Run `spatial-evals fetch {like.benchmark} --split {splits[0]}`."
            )
        return replace(evaluation.report(floor.replies, partial=True), model=floor.label)
