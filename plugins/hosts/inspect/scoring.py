"""Inspect's scorer and metric. Without a running task, both rebuild it from what the log holds."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

from inspect_ai.scorer import SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from spatial_evals.records import Item, Question, Reply

if TYPE_CHECKING:
    from spatial_evals.evaluation import Evaluation


@dataclass
class Session:
    """What one task's dataset, solver, scorer and metric share."""

    evaluation: Evaluation
    asked: dict[str, Item] = field(default_factory=dict)  # what Inspect chose to ask, where that is known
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


class _Report:
    """The metric: one table of numbers for the whole run."""

    def __init__(self, headline: str):
        self.headline = headline
        self.session: Session | None = None

    def __call__(self, scores: list[SampleScore]) -> dict[str, float]:
        by_epoch = defaultdict(list)
        for score in sorted(scores, key=lambda score: (score.sample_metadata or {})["index"]):
            by_epoch[(score.score.metadata or {})["epoch"]].append(score)
        epochs = [by_epoch[epoch] for epoch in sorted(by_epoch)]
        # Inspect asks every second for its display, and full reports would add a tenth to a run.
        if not scores or (self.session and any(len(part) < len(self.session.asked) for part in epochs)):
            return _running_means(scores, self.headline)
        session = self.session or Session.of_log(scores[0].sample_metadata or {})
        tables = [_table(session, part, is_first=part is epochs[0]) for part in epochs]
        names = dict.fromkeys(name for table in tables for name in table)
        return {name: fmean(table.get(name, math.nan) for table in tables) for name in names}


@metric(name="report", scores="unreduced")  # a reduced score keeps only the first epoch's metadata
def report_metric(headline: str = "items") -> Any:
    return _Report(headline)


def _running_means(scores: list[SampleScore], headline: str) -> dict[str, float]:
    """The means of what each sample earns by itself, after the headline, which may need the whole run."""
    values: dict[str, list[Any]] = defaultdict(list)
    for score in scores:
        for name, value in score.score.as_dict().items():
            values[name].append(value)
    return (
        {headline: math.nan}
        | {name: fmean(own) for name, own in values.items()}
        | {"scored_so_far": len(scores)}
    )


def _table(session: Session, scores: list[SampleScore], is_first: bool) -> dict[str, float]:
    from spatial_evals.plugins.hosts import shared
    from spatial_evals.run import Run

    replies = [_reply(score.score.metadata or {}) for score in scores]
    if (key := repr(replies)) not in session.tables:
        evaluation = session.knowing({str(s.sample_id): s.sample_metadata or {} for s in scores})
        # A log that is scored again keeps its own signature, and working one out would need its scenes.
        recorded = {} if session.asked else {"context": "logged"}
        report = evaluation.score(
            Run(evaluation.options, [r.id for r in replies], replies, recorded=recorded)
        )
        if session.asked and is_first:
            shared.conclude(evaluation, report)
        items = [evaluation.items_by_id[reply.id] for reply in replies]
        session.tables[key] = shared.table(evaluation, items, report)
    return session.tables[key]


def _reply(logged: Mapping[str, Any]) -> Reply:
    return Reply(logged["id"], logged["content"], logged["truncated"], logged["judgement"])


class _Answers:
    """The scorer: reads one reply, and keeps in the log what the report needs of it."""

    session: Session | None = None

    async def __call__(self, state: TaskState, target: Target) -> Score:
        from spatial_evals.judge.verdicts import judge_one
        from spatial_evals.plugins.hosts import shared

        session = self.session = self.session or Session.of_log(state.metadata)
        session.tables.clear()
        evaluation = session.knowing({str(state.sample_id): state.metadata})
        item = evaluation.items_by_id[str(state.sample_id)]
        if session.asked and item.id not in session.asked:  # the task is run again, without its limit
            session.asked = {item.id: item for item in evaluation.items}
        answered = bool(state.output.choices)
        state.output.completion = shared.loggable(state.output.completion)  # as `inspect score` will read it
        content = state.output.completion if answered else None
        truncated = answered and state.output.stop_reason in ("max_tokens", "model_length")
        prediction = evaluation.predict(Reply(item.id, content, truncated))
        prediction = await judge_one(evaluation.scorers, item, prediction)
        return Score(
            value=shared.item_scores(evaluation, item, prediction) or {"answered": 100.0 * prediction.ok},
            answer=prediction.answer if isinstance(prediction.answer, str) else None,
            metadata={
                "id": item.id,
                "epoch": state.epoch,
                "content": content,
                "truncated": truncated,
                "judgement": prediction.judgement,
                "status": prediction.status,
            },
        )


# A log records a scorer's name without its first prefix. Plain `inspect score LOG` then finds the short one.
@scorer(metrics=[report_metric()], name="answers")
def _short_named() -> Scorer:
    return _Answers()


@scorer(metrics=[report_metric()], name="spatial_evals/answers")
def answers() -> Scorer:
    return _Answers()


def scoring_of(session: Session, headline: str) -> dict[str, Any]:
    """A task's ``scorer`` and ``metrics``. A log records their arguments, so the session is none."""
    own_scorer: Any = answers()
    own_metric: Any = report_metric(headline)
    own_scorer.session = own_metric.session = session
    return {"scorer": own_scorer, "metrics": [own_metric]}
