"""Noticing a model that answers in sentences, whose exact match says little about what it knows."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.answers.kinds.phrases import says_more_than
from spatial_evals.scorers.metric import Statistics

_WARNING_SHARE = 0.1


def sentence_statistic(item: Item, prediction: Prediction) -> Statistics:
    """What to add to the statistics of an answer that is no exact match."""
    return {"sentence": 1} if prediction.ok and says_more_than(prediction.answer, item.references) else {}


def sentence_warnings(rows: Sequence[Statistics]) -> list[str]:
    """A warning if more than a tenth of the answers are sentences."""
    count = sum("sentence" in row for row in rows)
    if count <= _WARNING_SHARE * len(rows):
        return []
    scores = "report em_guarded" if "em_guarded" in rows[0] else "add the judge"
    return [
        f"{count:,} of {len(rows):,} answers are sentences, which exact match cannot accept even when they "
        f'are right. Ask the model for a short answer or a last line "Answer: ...", or {scores}, which '
        "reads sentences. Answers in a plain file are shortened only with --extract answer."
    ]
