"""What both hosts record about a run, and how a report becomes their flat table of numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import require_writable
from spatial_evals.item_scores import by_item
from spatial_evals.records import Item, Prediction
from spatial_evals.report import Report, measure
from spatial_evals.scorers.resampling import Estimate
from spatial_evals.signature import format_signature

_Element = TypeVar("_Element")
_COUNTS = ("items", "missing", "unparsed", "truncated")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def describe_run(
    evaluation: Evaluation, items: Sequence[Item] | None = None, recorded: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """What `spatial-evals score` needs to know about a log. ``recorded`` adds to the signature."""
    fields = evaluation.signature_fields(items, recorded)
    return {
        "benchmark": evaluation.entry.name,
        "options": evaluation.options,
        "signature": format_signature(fields),
        "signature_fields": fields,
    }


def by_scene(elements: Iterable[_Element], scene_of: Callable[[_Element], str]) -> list[_Element]:
    """Each scene's elements together, so that a server's prefix cache holds the scene meanwhile."""
    scenes: dict[str, list[_Element]] = {}
    for element in elements:
        scenes.setdefault(scene_of(element), []).append(element)
    return [element for together in scenes.values() for element in together]


def stated_token_limit(evaluation: Evaluation) -> int | None:
    """The limit on a reply, where it is part of the benchmark. Otherwise a service knows its own best."""
    generation = evaluation.entry.generation
    return generation.max_tokens if "max_tokens" in generation.model_fields_set else None


def lowered_limit_note(limit: int) -> str:
    return (
        f"The server's window has no room for the default limit on replies, so it was lowered to {limit:,}."
    )


def loggable(reply: str) -> str:
    """The reply without lone surrogates, which the hosts cannot write to their logs."""
    return _LONE_SURROGATE.sub("\ufffd", reply)


def item_scores(evaluation: Evaluation, item: Item, prediction: Prediction) -> dict[str, float]:
    """What one reply earns by itself, on the metrics' scale, for the host's log of that sample."""
    scorers = [scorer for scorer in evaluation.scorers if scorer.standalone]
    metrics = [metric for scorer in scorers for metric in scorer.metrics if metric.scale is not None]
    return by_item(metrics, measure(scorers, [item], [prediction]))[0]


def table_names(evaluation: Evaluation, items: Sequence[Item]) -> list[str]:
    """The names that the host's results will have for a report on these items."""
    empty = Report(evaluation.entry.name, {}, {}, {}, {}, {})
    return list(shown(evaluation, table(evaluation, items, empty)))


def table(evaluation: Evaluation, items: Sequence[Item], report: Report) -> dict[str, float]:
    """Each metric with its standard error and interval, the headline metric by part, and the counts."""
    undefined = Estimate(None)
    values: dict[str, float | None] = {}
    for name in (metric.name for metric in evaluation.metrics):
        score = report.metrics.get(name, undefined)
        # lm-eval overwrites NAME_stderr unless it comes after NAME.
        values |= {name: score.value, f"{name}_stderr": score.stderr}
        values |= {f"{name}_low": score.low, f"{name}_high": score.high}
    if headline := evaluation.headline:
        for tag, part in sorted({pair for item in items for pair in item.tags.items()}):
            score = report.breakdown.get(tag, {}).get(part, {}).get(headline, undefined)
            name = re.sub(r"\W+", "_", f"{headline}_{tag}_{part}".lower())
            values |= {name: score.value, f"{name}_stderr": score.stderr}
    for name in count_names(evaluation):
        values[name] = report.counts.get(name, 0)
    if evaluation.left_out:
        values["left_out"] = len(evaluation.left_out)
    return {name: math.nan if value is None else value for name, value in values.items()}


def refuse_points(evaluation: Evaluation) -> None:
    """A host's messages hold text and pictures only."""
    if evaluation.asking_context.sends_points:
        raise OptionError(
            f"A host cannot send a point cloud, so it cannot run the context {evaluation.settings.context}. "
            "Use `spatial_evals.evaluate` with a Python function, or `spatial-evals export`."
        )


def count_names(evaluation: Evaluation) -> list[str]:
    return [*_COUNTS, *(name for scorer in evaluation.scorers for name in scorer.count_names)]


def main_metrics(evaluation: Evaluation) -> list[str]:
    """The headline, the catalogue's main metrics, those always shown, and plugins', which were asked for."""
    if not evaluation.has_answers:
        return []
    scorers = [scorer for scorer in evaluation.benchmark.scorers() if not scorer.always_shown]
    own = {metric.name for scorer in scorers for metric in scorer.metrics}
    main = {evaluation.headline, *evaluation.entry.main_metrics}
    return [metric.name for metric in evaluation.metrics if metric.name in main or metric.name not in own]


def shown(evaluation: Evaluation, values: Mapping[str, float]) -> dict[str, float]:
    """The part of a table that goes into the host's results."""
    if not evaluation.settings.brief:
        return dict(values)
    main = [name + part for name in main_metrics(evaluation) for part in ("", "_stderr")]
    return {name: values[name] for name in (*main, *count_names(evaluation))}


def check_submission(evaluation: Evaluation) -> None:
    """The file is written last, when a failure would waste every model call."""
    if not evaluation.has_answers:
        require_writable(evaluation.settings.submission or Path.cwd() / "submission.json")
