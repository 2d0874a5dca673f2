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
from inspect_ai.util import RegistryInfo

from spatial_evals.plugins.hosts.inspect.outputs import RECORD, output_failure, recorded_failure
from spatial_evals.records import Item, Prompt, Question, Reply
from spatial_evals.runs.responses import explained

if TYPE_CHECKING:
    from spatial_evals.evaluation import Evaluation
    from spatial_evals.plugins.hosts.inspect.supervisor import Attempt

# A task's evaluation, and what its samples keep so that it can be rebuilt from a log.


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


# Inspect's scorer and metric. Without a running task, both rebuild it from what the log holds.


class _Report:
    """The metric: one table of numbers for the whole run."""

    def __init__(self, headline: str):
        self.headline = headline
        self.session: Session | None = None

    def __call__(self, scores: list[SampleScore]) -> dict[str, float]:
        from spatial_evals.plugins.hosts.inspect.supervisor import current_attempt

        attempt = current_attempt() if self.session else None
        # Inspect asks every second for its display, and full reports would add a tenth to a run.
        if not scores or (attempt and not attempt.finished):
            return _running_means(scores, self.headline)
        epochs: dict[int, list[Reply]] = defaultdict(list)
        for score in sorted(scores, key=lambda score: (score.sample_metadata or {})["index"]):
            epochs[(score.score.metadata or {})["epoch"]].append(_reply(score.score.metadata or {}))
        if attempt:
            _add_unscored_failures(epochs, attempt)
            if any(len(replies) < len(attempt.session.asked) for replies in epochs.values()):
                return _running_means(scores, self.headline)
        session = self.session or Session.of_log(scores[0].sample_metadata or {})
        runs = [epochs[epoch] for epoch in sorted(epochs)]
        if (key := repr([id(attempt), runs])) not in session.tables:
            session.tables[key] = _table(session, runs, scores, attempt)
        return session.tables[key]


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


def _add_unscored_failures(epochs: dict[int, list[Reply]], attempt: Attempt) -> None:
    """Under another solver it is the scorer that fails a sample, which then has no score."""
    scored = {(reply.id, epoch) for epoch, replies in epochs.items() for reply in replies}
    for item_id, epoch in attempt.calls.failures.keys() - scored:
        epochs[epoch].append(Reply(item_id, None))


def _table(
    session: Session, runs: list[list[Reply]], scores: list[SampleScore], attempt: Attempt | None
) -> dict[str, float]:
    """The mean over the epochs."""
    from spatial_evals import prompt_changes
    from spatial_evals.plugins.hosts import shared, summary
    from spatial_evals.run import Run

    evaluation = session.knowing({str(s.sample_id): s.sample_metadata or {} for s in scores})
    # A log that is scored again keeps its own signature, and working one out would need its scenes.
    asking: dict[str, Any] = {"recorded": {"context": "logged"}}
    if attempt:
        asking = {
            "model": attempt.spec.model,
            "recorded": prompt_changes.signature_field(attempt.outlines.values()),
            "notes": [*explained(attempt.calls.failures.values()), *attempt.notes, *attempt.advice],
        }
    reports = [evaluation.score(Run(evaluation.options, [r.id for r in run], run, **asking)) for run in runs]
    tables = [
        shared.table(evaluation, [evaluation.items_by_id[item.id] for item in report.items], report)
        for report in reports
    ]
    names = dict.fromkeys(name for table in tables for name in table)
    means = {name: fmean(table.get(name, math.nan) for table in tables) for name in names}
    if attempt:
        attempt.closing.summarise(summary.conclude(evaluation, reports, means))
    return shared.shown(evaluation, means)


def _reply(logged: Mapping[str, Any]) -> Reply:
    return Reply(logged["id"], logged["content"], logged["truncated"], logged["judgement"])


class _Answers:
    """The scorer: reads one reply, and keeps in the log what the report needs of it."""

    session: Session | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        is_renaming = isinstance(value, RegistryInfo) and vars(self).get(name, value).name != value.name
        if not is_renaming:  # its first name stays: see _short_named
            super().__setattr__(name, value)

    async def __call__(self, state: TaskState, target: Target) -> Score:
        from spatial_evals.judge.verdicts import judge_one
        from spatial_evals.plugins.hosts import shared
        from spatial_evals.plugins.hosts.inspect import supervisor
        from spatial_evals.plugins.hosts.inspect.supervisor import CallFailedError, current_attempt

        attempt = current_attempt() if self.session and self.session.asked else None
        if attempt:
            failure = attempt.observe(state)
            if failure and not supervisor.sample_error():
                raise CallFailedError(failure)
        elif RECORD in state.metadata:
            failure = recorded_failure(state.metadata)
        else:
            response = supervisor.response_of(supervisor.model_calls())
            failure = output_failure(state.output.model_dump(), response)
        session = self.session = self.session or Session.of_log(state.metadata)
        session.tables.clear()
        evaluation = session.knowing({str(state.sample_id): state.metadata})
        item = evaluation.items_by_id[str(state.sample_id)]
        answered = failure is None
        state.output.completion = shared.loggable(state.output.completion)  # as `inspect score` will read it
        content = state.output.completion if answered else None
        truncated = answered and state.output.stop_reason == "max_tokens"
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


# A log records a scorer's name without its first prefix, and Inspect finds only names that have one. So
# `inspect score LOG` finds this, and gets the scorer with two prefixes, whose name it records once more.
@scorer(metrics=[report_metric()], name="answers")
def _short_named() -> Scorer:
    return answers()


@scorer(metrics=[report_metric()], name="spatial_evals/answers")
def answers() -> Scorer:
    return _Answers()


def scoring_of(session: Session, headline: str) -> dict[str, Any]:
    """A task's ``scorer`` and ``metrics``. A log records their arguments, so the session is none."""
    own_scorer: Any = answers()
    own_metric: Any = report_metric(headline)
    own_scorer.session = own_metric.session = session
    return {"scorer": own_scorer, "metrics": [own_metric]}
