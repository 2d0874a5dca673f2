"""Inspect's scorer and metric. Without a running task, both rebuild it from what the samples keep.

Inspect imports this for every command, so the rest of the package is imported only when it is used.
"""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from inspect_ai.scorer import SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState
from inspect_ai.util import RegistryInfo, registry_info

from spatial_evals.errors import SpatialEvalsError, inform
from spatial_evals.plugins.hosts.inspect.console import plain_errors
from spatial_evals.plugins.hosts.inspect.outputs import RECORD, recorded_reply, scored_reply
from spatial_evals.records import Item, Question, Reply

if TYPE_CHECKING:
    from spatial_evals.evaluation import Evaluation
    from spatial_evals.plugins.hosts.inspect.supervisor import Supervisor

_READ = "read_by_reader"  # in a sample's metadata, where `inspect score` finds it and need not ask again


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


def _logged_evaluation(metadata: Mapping[str, Any]) -> Evaluation:
    """For `inspect score`, which has only the samples."""
    from spatial_evals.evaluation import Evaluation
    from spatial_evals.scorers.answers.extraction import VERSION

    benchmark, options = json.loads(metadata["evaluation"])
    if options.get("extract") != "none" and metadata.get("reading", 1) != VERSION:
        inform(
            f"These scores come from version {VERSION} of the reading of replies, but the log keeps the "
            "signature of another. `spatial-evals score` on the log gives the right signature."
        )
    return Evaluation(benchmark, **options)


def _with_data(evaluation: Evaluation, samples: Mapping[str, Mapping[str, Any]]) -> Evaluation:
    """The evaluation or, where the data folder is absent, one on the items that the log holds."""
    if not evaluation.missing_files or any("references" not in metadata for metadata in samples.values()):
        return evaluation
    return evaluation.with_items([_logged_item(*sample) for sample in samples.items()])


def _logged_item(item_id: str, metadata: Mapping[str, Any]) -> Item:
    logged = metadata["question"]
    question = Question(
        item_id, metadata["scene_id"], logged["text"], logged["situation"], choices=tuple(logged["choices"])
    )
    return Item(question, tuple(metadata["references"]), group=metadata["group"], tags=metadata["tags"])


@metric(name="report", scores="unreduced")  # a reduced score keeps only the first epoch's metadata
def report_metric(headline: str = "items") -> Any:
    """One table of numbers for the whole run. A live run sets the metric's ``supervisor``."""

    # A plain function, since Inspect reads its annotations to choose what to pass.
    def report(scores: list[SampleScore]) -> dict[str, float]:
        supervisor: Supervisor | None = getattr(report, "supervisor", None)
        attempt = supervisor.attempt if supervisor else None
        if attempt and attempt.table:
            return attempt.table
        # Inspect asks every second for its display, and full reports would add a tenth to a run.
        if attempt or not scores:
            return _running_means(scores, headline)
        with plain_errors():
            return _table_of_log(scores)

    return report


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


def _table_of_log(scores: list[SampleScore]) -> dict[str, float]:
    from spatial_evals.plugins.hosts import summary
    from spatial_evals.run import Run

    scores = sorted(scores, key=lambda score: (score.sample_metadata or {})["index"])
    samples = {str(score.sample_id): score.sample_metadata or {} for score in scores}
    evaluation = _with_data(_logged_evaluation(scores[0].sample_metadata or {}), samples)
    epochs: dict[int, list[Reply]] = defaultdict(list)
    for score in scores:
        if reply := scored_reply(score.score.metadata, score.sample_metadata):
            epochs[(score.score.metadata or {})["epoch"]].append(reply)
    # The log keeps its own signature, and working one out would need its scenes.
    runs = [
        Run({}, [r.id for r in replies], replies, recorded={"context": "logged"})
        for replies in epochs.values()
    ]
    return summary.shown(evaluation, summary.mean_table(evaluation, list(map(evaluation.score, runs))))


class _Answers:
    """The scorer: reads one reply, and keeps in the log what the report needs of it."""

    supervisor: Supervisor | None = None
    logged: Evaluation | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        is_renaming = isinstance(value, RegistryInfo) and vars(self).get(name, value).name != value.name
        if not is_renaming:  # its first name stays: see _short_named
            super().__setattr__(name, value)

    async def __call__(self, state: TaskState, target: Target) -> Score:
        from spatial_evals.judge.verdicts import judge_one
        from spatial_evals.plugins.hosts import asking, summary
        from spatial_evals.plugins.hosts.inspect import transcripts
        from spatial_evals.plugins.hosts.inspect.supervisor import CallFailedError

        item_id = str(state.sample_id)
        state.output.completion = asking.loggable(state.output.completion)  # as `inspect score` will read it
        if attempt := self.supervisor and self.supervisor.attempt:
            evaluation, reply = attempt.evaluation, attempt.observe(state)
            if reply.failure and not transcripts.sample_error():
                raise CallFailedError(reply.failure)
        else:
            self.logged = self.logged or _logged_evaluation(state.metadata)
            evaluation = _with_data(self.logged, {item_id: state.metadata})
            is_recorded = RECORD in state.metadata
            reply = (
                recorded_reply(item_id, state.metadata, state.output.model_dump())
                if is_recorded
                else transcripts.reply_in(state)
            )
        item = evaluation.items_by_id[item_id]
        prediction = evaluation.predict(replace(reply, reading=state.metadata.get(_READ)))
        if evaluation.reader:
            prediction = await evaluation.reader.read(item, prediction)
            state.metadata[_READ] = prediction.reading
        prediction = await judge_one(evaluation.scorers, item, prediction)
        kept = {"id": item_id, "epoch": state.epoch, "content": reply.content, "truncated": False}
        kept |= {name: value for name in ("source", "reading") if (value := getattr(prediction, name))}
        return Score(
            value=summary.item_scores(evaluation, item, prediction) or {"answered": 100.0 * prediction.ok},
            answer=prediction.answer if isinstance(prediction.answer, str) else None,
            metadata=kept | reply.facts | {"judgement": prediction.judgement, "status": prediction.status},
        )


# A log records a scorer's name without its first prefix, and Inspect finds only names that have one. So
# `inspect score LOG` finds this, and gets the scorer with two prefixes, whose name it records once more.
@scorer(metrics=[report_metric()], name="answers")
def _short_named() -> Scorer:
    return answers()


@scorer(metrics=[report_metric()], name="spatial_evals/answers")
def answers() -> Scorer:
    return _Answers()


def scoring_of(supervisor: Supervisor, headline: str) -> dict[str, Any]:
    """A task's ``scorer`` and ``metrics``. A log records their arguments, so the supervisor is none."""
    own_scorer: Any = answers()
    own_metric: Any = report_metric(headline)
    own_scorer.supervisor = own_metric.supervisor = supervisor
    if (name := registry_info(_short_named()).name) != registry_info(own_scorer).name:
        raise SpatialEvalsError(
            f"This release of Inspect renames the scorer to {name}, "
            "so `inspect score` could not read the log. "
            "Install the release that the manual names."
        )
    return {"scorer": own_scorer, "metrics": [own_metric]}
