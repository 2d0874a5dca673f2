"""Inspect's scorer and metric. Both rebuild the evaluation from what the log holds."""

from __future__ import annotations

import json
import math
import sys
import traceback
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from spatial_evals.records import Item, Question, Reply

if TYPE_CHECKING:
    from spatial_evals.evaluation import Evaluation


@dataclass
class Run:
    """An evaluation, and the items that Inspect chose to ask when that is known."""

    evaluation: Evaluation
    asked: list[Item] = field(default_factory=list)
    concluded: set[str] = field(default_factory=set)


_runs: dict[str, Run] = {}


def start_run(evaluation: Evaluation) -> tuple[str, Run]:
    """The run, after the text by which samples' metadata refers to it."""
    key = json.dumps([evaluation.entry.name, evaluation.options])
    _runs[key] = Run(evaluation, list(evaluation.items))
    return key, _runs[key]


def _run_of(metadata: Mapping[str, Any]) -> Run:
    key = metadata["evaluation"]
    if key not in _runs:  # `inspect score` on a log
        from spatial_evals.evaluation import Evaluation

        benchmark, options = json.loads(key)
        _runs[key] = Run(Evaluation(benchmark, **options))
    return _runs[key]


def sample_metadata(key: str, index: int, item: Item) -> dict[str, Any]:
    """With the reply, enough to score a text answer where the data folder is absent."""
    question = item.question
    metadata = {
        "evaluation": key,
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


def _item(run: Run, item_id: str, metadata: Mapping[str, Any]) -> Item:
    if run.asked or "references" not in metadata or not run.evaluation.missing_files:
        return run.evaluation.items_by_id[item_id]
    logged = metadata["question"]
    question = Question(
        item_id, metadata["scene_id"], logged["text"], logged["situation"], choices=tuple(logged["choices"])
    )
    return Item(question, tuple(metadata["references"]), group=metadata["group"], tags=metadata["tags"])


@metric(name="report", scores="unreduced")  # a reduced score keeps only the first epoch's metadata
def report_metric(headline: str = "items") -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:  # Inspect looks for the headline before any sample is done
            return {headline: math.nan}
        if _is_for_progress_display():
            return _running_means(scores, headline)
        by_epoch = defaultdict(list)
        for score in sorted(scores, key=lambda score: (score.sample_metadata or {})["index"]):
            by_epoch[(score.score.metadata or {})["epoch"]].append(score)
        tables = [_table(by_epoch[epoch]) for epoch in sorted(by_epoch)]
        names = dict.fromkeys(name for table in tables for name in table)
        return {name: fmean(table.get(name, math.nan) for table in tables) for name in names}

    return compute


def _is_for_progress_display() -> bool:
    """Inspect recomputes all metrics every second for its display, which would add a tenth to a run.

    Only the call stack tells such a pass from one for the log. If Inspect changes, every pass is a full one.
    """
    callers = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(
        frame.f_code.co_name == "compute" and "next_compute_time" in frame.f_locals for frame in callers
    )


def _running_means(scores: list[SampleScore], headline: str) -> dict[str, float]:
    """The means of what each sample earns by itself, after the headline, which may need the whole run."""
    values: dict[str, list[Any]] = defaultdict(list)
    for score in scores:
        for name, value in score.score.as_dict().items():
            values[name].append(value)
    return {headline: math.nan} | {name: fmean(own) for name, own in values.items()}


def _table(scores: list[SampleScore]) -> dict[str, float]:
    from spatial_evals.plugins.hosts import shared
    from spatial_evals.report import build_report
    from spatial_evals.signature import short_hash

    run = _run_of(scores[0].sample_metadata or {})
    evaluation = run.evaluation
    items = [_item(run, str(score.sample_id), score.sample_metadata or {}) for score in scores]
    predictions = [
        evaluation.benchmark.predict(_reply(score.score.metadata or {}), item)
        for item, score in zip(items, scores, strict=True)
    ]
    is_whole = len(items) == len(run.asked)  # as opposed to a run that was cancelled or failed
    fields = evaluation.signature_fields(items) if is_whole else {}
    report = build_report(evaluation.entry.name, {}, fields, evaluation.scorers, items, predictions)
    # Several models share a run, and each needs a submission file of its own.
    outcome = "" if evaluation.has_answers else short_hash(repr(one.answer) for one in predictions)
    if is_whole and outcome not in run.concluded:
        shared.conclude(evaluation, report)
        run.concluded.add(outcome)
    return shared.table(evaluation, run.asked or items, report)


def _reply(logged: Mapping[str, Any]) -> Reply:
    return Reply(logged["id"], logged["content"], logged["truncated"], logged["judgement"])


def _create_scorer() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        from spatial_evals.judge.verdicts import judge_one
        from spatial_evals.plugins.hosts import shared

        run = _run_of(state.metadata)
        evaluation = run.evaluation
        item = _item(run, str(state.sample_id), state.metadata)
        answered = bool(state.output.choices)
        state.output.completion = shared.loggable(state.output.completion)  # as `inspect score` will read it
        content = state.output.completion if answered else None
        truncated = answered and state.output.stop_reason in ("max_tokens", "model_length")
        prediction = evaluation.benchmark.predict(Reply(item.id, content, truncated), item)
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

    return score


# A log records a scorer's name without its first prefix. Plain `inspect score LOG` then finds the short one.
@scorer(metrics=[report_metric()], name="answers")
def _short_named() -> Scorer:
    return _create_scorer()


@scorer(metrics=[report_metric()], name="spatial_evals/answers")
def answers() -> Scorer:
    return _create_scorer()
