"""The blind floor: what the best model that can be fitted on another split answers, without any scene."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import MissingDataError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL, Shapes
from spatial_evals.records import Item, Reply
from spatial_evals.report import Report
from spatial_evals.runs.blind_models import Classifier, Prior, candidate_splits, items_like, other_split


def blind_floor(evaluation: Evaluation, items: Sequence[Item]) -> tuple[str, list[Reply]]:
    """The name and replies of ``spatial/learned``, or of ``spatial/prior`` where the split is too small."""
    if (split := other_split(evaluation)) is None:
        raise MissingDataError(
            "The data folder has no other split to fit one on. "
            f"Run `spatial-evals fetch {evaluation.entry.name} --split {candidate_splits(evaluation)[0]}`."
        )
    examples, asked = items_like(evaluation, split), [item.question for item in items]
    try:
        model = "spatial/learned"
        answers = Classifier(examples).answers([q.situation for q in asked], [q.text for q in asked])
    except OptionError:
        model, prior = "spatial/prior", Prior(examples)
        answers = [prior.answer(question.text) for question in asked]
    return f"{model}, fitted on {split}", [Reply(q.id, text) for q, text in zip(asked, answers, strict=True)]


def floor_report(like: Report, ids: Collection[str], stored: Evaluation) -> Report:
    """The floor on these items of a result, scored alike but by no judge. Raises if there is none.

    ``stored`` is the result's evaluation on this machine.
    """
    kept = ("protocol", "data_dir")
    options = {n: v for n, v in stored.options.items() if n in kept or stored.shapes(n) is Shapes.ALL}
    with without_downloads():
        evaluation = Evaluation(like.benchmark, **options, context=EXTERNAL)
        if not candidate_splits(evaluation):
            raise MissingDataError(
                f"{like.benchmark} has no other split with answers in words to fit one on."
            )
        if evaluation.fixed_fields["data"] != like.signature_fields.get("data"):
            raise MissingDataError("The data folder holds other files than the model was scored against.")
        model, replies = blind_floor(evaluation, [item for item in evaluation.items if item.id in ids])
        return replace(evaluation.report(replies, partial=True), model=model)
