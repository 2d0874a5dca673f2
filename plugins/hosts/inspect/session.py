"""A task's evaluation, and what its samples keep so that it can be rebuilt from a log."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from spatial_evals.records import Item, Prompt, Question

if TYPE_CHECKING:
    from spatial_evals.evaluation import Evaluation


@dataclass
class Session:
    """What one task's dataset, solver, scorer and metric share."""

    evaluation: Evaluation
    asked: dict[str, Item] = field(default_factory=dict)  # what Inspect chose to ask, where that is known
    prompts: dict[str, Prompt] = field(default_factory=dict)  # by id, once built
    tables: dict[str, dict[str, float]] = field(default_factory=dict)  # Inspect asks twice at the end

    def __deepcopy__(self, memo: Any) -> Session:
        return self  # Inspect copies a task's metrics

    @classmethod
    def of_log(cls, metadata: Mapping[str, Any]) -> Session:
        """For `inspect score`, which has only the samples."""
        from spatial_evals.errors import warn_once
        from spatial_evals.evaluation import Evaluation
        from spatial_evals.scorers.answers.extraction import VERSION

        benchmark, options = json.loads(metadata["evaluation"])
        if options.get("extract") != "none" and metadata.get("reading", 1) != VERSION:
            warn_once(
                f"These scores come from version {VERSION} of the reading of replies, but the log keeps the "
                "signature of another. `spatial-evals score` on the log gives the right signature."
            )
        return cls(Evaluation(benchmark, **options))

    def knowing(self, samples: Mapping[str, Mapping[str, Any]]) -> Evaluation:
        """The evaluation or, where the data folder is absent, one on the items that the log holds."""
        if (
            self.asked
            or not self.evaluation.missing_files
            or any("references" not in m for m in samples.values())
        ):
            return self.evaluation
        return self.evaluation.with_items([_logged_item(*sample) for sample in samples.items()])


def sample_metadata(evaluation: Evaluation, index: int, item: Item) -> dict[str, Any]:
    """With the reply, enough to score a text answer where the data folder is absent."""
    from spatial_evals.scorers.answers.extraction import VERSION

    question = item.question
    metadata = {
        "reading": VERSION,
        "evaluation": json.dumps([evaluation.entry.name, evaluation.options]),
        "index": index,
        "scene_id": item.scene_id,
        "group": item.group,
        "tags": item.tags,
    }
    if item.truth is None:
        metadata["question"] = {
            "text": question.text,
            "situation": question.situation,
            "choices": question.choices,
        }
        metadata["references"] = item.references
    return metadata


def _logged_item(item_id: str, metadata: Mapping[str, Any]) -> Item:
    logged = metadata["question"]
    question = Question(
        item_id, metadata["scene_id"], logged["text"], logged["situation"], choices=tuple(logged["choices"])
    )
    return Item(question, tuple(metadata["references"]), group=metadata["group"], tags=metadata["tags"])
