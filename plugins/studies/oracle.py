"""`oracle`: the best of several views or samples for each question."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import click
import numpy as np

from spatial_evals.cli.arguments import NumberRange, evaluation_command, json_flag
from spatial_evals.cli.launching import launch_flags, launch_from
from spatial_evals.cli.output import counts, number, print_json, print_table, with_interval
from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.item_scores import item_scores
from spatial_evals.options import EXTERNAL, choose
from spatial_evals.records import Reply
from spatial_evals.report import ScoredItem
from spatial_evals.run import Run
from spatial_evals.runs.inputs import open_inputs
from spatial_evals.runs.launch import Launch, run_in_host
from spatial_evals.runs.log import Log
from spatial_evals.runs.merging import logs_for
from spatial_evals.runs.suites import current
from spatial_evals.scorers.metric import Metric, Statistics
from spatial_evals.scorers.resampling import Estimate, estimate
from spatial_evals.scoring import read_run
from spatial_evals.signature import format_signature, short_hash, with_options

# The oracle view of Jin, He and Yang (arXiv:2502.08503), with the controls that show its inflation.
#
# Scores come as an array of questions x views x samples. Best-of-N averages each view's samples and takes
# each question's best view. The maximum of noisy means is too high even where no view is better, so split-
# half chooses the view on half of the samples and scores it on the other half.


@dataclass(frozen=True)
class Oracle:
    best_of_n: Estimate
    k1: Estimate  # one view, with no choice: the mean over the views
    split_half: Estimate
    best_of_n_gain: Estimate  # over k1, paired
    split_half_gain: Estimate
    views: Mapping[str, Estimate]  # k = 1 for each view
    chosen: Mapping[str, int]  # questions on which each view is best; a tie goes to the earlier view


def best_view(
    scores: np.ndarray, views: Sequence[str], scene_ids: Sequence[str], bounds: tuple[float, float] = (0, 100)
) -> Oracle:
    means = scores.mean(axis=2)
    best, single = means.max(axis=1), means.mean(axis=1)
    held_out = _split_half(scores)
    columns = [best, single, held_out, best - single, held_out - single, *means.T]
    span = bounds[1] - bounds[0]
    limits = [bounds, bounds, bounds, (0, span), (-span, span), *[bounds] * len(views)]
    metrics = [Metric.mean(str(index), scale=1.0, bounds=own) for index, own in enumerate(limits)]
    rows = [
        {metric.name: value for metric, value in zip(metrics, values, strict=True) if value == value}
        for values in np.column_stack(columns).tolist()
    ]
    plain, k1, halved, plain_gain, halved_gain, *alone = estimate(metrics, rows, scene_ids).values()
    wins = np.bincount(_is_best(means).argmax(axis=1), minlength=len(views)).tolist()
    by_view, chosen = dict(zip(views, alone, strict=True)), dict(zip(views, wins, strict=True))
    return Oracle(plain, k1, halved, plain_gain, halved_gain, by_view, chosen)


def _is_best(means: np.ndarray) -> np.ndarray:
    # The same scores summed in another order must still tie.
    return means >= means.max(axis=1, keepdims=True) - 1e-9


def _split_half(scores: np.ndarray) -> np.ndarray:
    """Each half chooses for the other. Tied views share the choice, so their order does not matter."""
    middle = scores.shape[2] // 2
    if not middle:
        return np.full(len(scores), np.nan)
    first, second = scores[:, :, :middle].mean(axis=2), scores[:, :, middle:].mean(axis=2)
    return (
        np.mean(second, axis=1, where=_is_best(first)) + np.mean(first, axis=1, where=_is_best(second))
    ) / 2


# The oracle's views and samples, gathered from results, host logs and prediction files.

_SENTENCE_METRICS = ("meteor", "judge")  # not plain means, but each item has a score of its own
_INPUT_FIELDS = ("objects", "drawn", "renderer", "photos", "marks", "points")  # only some contexts have each


@dataclass
class _Sample:
    """One reply to every question under one view. Shards fill it together."""

    runs: list[Log] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    replies: list[Reply] = field(default_factory=list)


@dataclass(frozen=True)
class OracleReport:
    benchmark: str
    split: str
    protocol: str
    signature: str
    views: Sequence[str]
    counts: Mapping[str, int]
    metrics: Mapping[str, Oracle]
    warnings: Sequence[str]


def read_runs(
    files: Sequence[tuple[str | None, Path]], benchmark: str | None, options: Mapping[str, Any]
) -> list[tuple[str, Log]]:
    """Each run after its view, which is the label given with its file, or else its context and options."""
    labelled, unlabelled = [], list[Log]()
    for label, path in files:
        (source,) = open_inputs(path)
        if source.logs:
            runs = logs_for([run.first for run in current([source])], path, benchmark)
        elif benchmark is None or label is None:
            raise InputError(
                f"{path} is not a result file or a host's log. For plain predictions, name the benchmark "
                f"and each file's view: spatial-evals oracle NAME VIEW={path} ..."
            )
        else:
            evaluation, read = read_run(benchmark, [source], options)
            runs = [Log.of_report(path, evaluation.score(read))]
        labelled += [(label or run.signature_fields["context"], run) for run in runs]
        # Unless the user says which files make a view, other models would pass for samples or views.
        _require_one_model(runs if label else (unlabelled := [*unlabelled, *runs]))
    return labelled


def _require_one_model(runs: Sequence[Log]) -> None:
    for run in runs[1:]:
        if runs[0].identity.differences(run.identity).keys() - {"model's address"}:
            raise InputError(
                f"{runs[0].path} and {run.path} are of different models. Give the runs of one or, to choose "
                "among models, name each file's view as VIEW=FILE."
            )


def oracle_report(
    runs: Sequence[tuple[str, Log]],
    options: Mapping[str, Any],
    samples: int | None = None,
    metrics: Sequence[str] = (),
) -> OracleReport:
    """``options`` change how the replies are scored. ``samples`` takes the first so many of each view."""
    warnings = _check_alike([run for _, run in runs], options)
    views = _samples_by_view(runs)
    count = _sample_count(views, samples, warnings)
    chosen = [sample for own in views.values() for sample in own[:count]]
    _check_same_items(chosen)

    first = runs[0][1]
    evaluation = evaluation_of(first.benchmark, first.options, **options)
    changes = options.keys() - {"data_dir"}
    scored = [_scored(sample, evaluation, afresh=bool(changes)) for sample in chosen]
    scene_ids = [item.scene_id for item in scored[0]]
    rows = [item.statistics for sample in scored for item in sample]
    oracles = {}
    for metric in per_item_metrics(evaluation, metrics, rows):
        # Only an item that the judge failed on has no value, and that counts as 0 here too.
        scores = np.nan_to_num(item_scores(metric, rows)).reshape(len(views), count, -1)
        oracles[metric.name] = best_view(
            scores.transpose(2, 0, 1), list(views), scene_ids, metric.bounds or (0, metric.scale or 100)
        )

    counts = {"items": len(scene_ids), "views": len(views), "samples": count} | _losses(scored, warnings)
    replies = [[item.prediction.reply for item in sample] for sample in scored]
    if count < 2:
        warnings.append("Split-half needs at least 2 samples of each view. Give more epochs or files.")
    elif all(own == replies[index - index % count] for index, own in enumerate(replies)):
        warnings.append(
            "Each view's samples are all the same, so split-half is no control. Use a temperature above 0."
        )
    fields = dict(first.signature_fields)
    if changes or len(chosen[0].runs) > 1:
        now = evaluation.signature_fields([evaluation.items_by_id[item.id] for item in scored[0]], fields)
        fields.pop("subset", None)
        fields |= {name: now[name] for name in (*evaluation.scoring_fields, "subset") if name in now}
    shape = {"k": len(views), "n": count, "views": short_hash(sorted(_contexts(runs)))}
    fields["context"] = with_options("oracle", shape)
    settings = evaluation.settings
    signature = format_signature(fields)
    return OracleReport(
        first.benchmark, settings.split, settings.protocol, signature, list(views), counts, oracles, warnings
    )


def _contexts(runs: Sequence[tuple[str, Log]]) -> set[str]:
    """A label names a view only where its run does not."""
    contexts = ((view, run.signature_fields["context"]) for view, run in runs)
    return {view if context == EXTERNAL else context for view, context in contexts}


def _check_alike(runs: Sequence[Log], options: Mapping[str, Any]) -> list[str]:
    """Refuse runs that are scored differently, and say where else they differ."""
    evaluations = [
        evaluation_of(run.benchmark, run.options, data_dir=options.get("data_dir")) for run in runs
    ]
    first, *recipes = (one.recipe(run.signature_fields) for one, run in zip(evaluations, runs, strict=True))
    # Contexts have versions of their own, so today's prompts may be signed differently.
    are_todays = all(
        evaluation.context and evaluation.prompt_version == run.signature_fields.get("prompt")
        for run, evaluation in zip(runs, evaluations, strict=True)
    )
    unchecked = {"context", "subset", *(["prompt"] * are_todays)}
    warnings = [warning for run in runs for warning in run.warnings(False)]
    for run, recipe in zip(runs[1:], recipes, strict=True):
        for change in first.differences(recipe):
            difference = (
                f"{runs[0].path} has {change.name} {change.values[0]} and {run.path} has {change.values[1]}."
            )
            is_rule = change.name in evaluations[0].scoring_fields or change.side == "scoring"
            if is_rule and change.name not in options:
                raise InputError(f"{difference} The oracle needs runs that differ only in their view.")
            is_expected = change.name in unchecked or (change.name in _INPUT_FIELDS and None in change.values)
            if not is_rule and not is_expected:
                warnings.append(difference)
    if any(run.identity.differences(other.identity) for run, other in combinations(runs, 2)):
        models = examples(dict.fromkeys(run.model for run in runs if run.model))
        warnings.append(f"The runs are of several models ({models}), so the oracle picks among those too.")
    return list(dict.fromkeys(warnings))


def _samples_by_view(runs: Sequence[tuple[str, Log]]) -> dict[str, list[_Sample]]:
    views: dict[str, list[_Sample]] = {}
    seen = set()
    for view, run in runs:
        if (identity := (view, run.path.resolve(), run.signature_fields.get("subset"))) in seen:
            raise InputError(f"{run.path} is given twice. A copy is not another sample: give it once.")
        seen.add(identity)
        samples = views.setdefault(view, [])
        for replies in run.epochs:
            ids = {reply.id for reply in replies}.union(run.unanswered)
            sample = next((sample for sample in samples if sample.ids.isdisjoint(ids)), None)
            if sample is None:
                samples.append(sample := _Sample())
            sample.runs.append(run)
            sample.ids |= ids
            sample.replies += replies
    if len(views) < 2:
        raise InputError(
            f"The oracle needs at least 2 views, and all of these files have the view {next(iter(views))}. "
            "Give runs with other contexts or options, or name each file's view as VIEW=FILE."
        )
    return views


def _sample_count(views: Mapping[str, Sequence[_Sample]], wanted: int | None, warnings: list[str]) -> int:
    scarcest = min(views, key=lambda view: len(views[view]))
    count = len(views[scarcest])
    if wanted is not None and wanted > count:
        raise OptionError(f"The view {scarcest} has {count} samples, not {wanted}. Lower --samples.")
    if wanted is None and any(len(samples) > count for samples in views.values()):
        warnings.append(
            f"The view {scarcest} has only {count} samples, so the first {count} of each are used."
        )
    return wanted or count


def _check_same_items(samples: Sequence[_Sample]) -> None:
    first = samples[0]
    for sample in samples:
        if sample.ids != first.ids:
            raise InputError(
                f"{first.runs[0].path} has {len(first.ids):,} items and {sample.runs[0].path} has "
                f"{len(sample.ids):,}, and they differ in {examples(sorted(first.ids ^ sample.ids))}. "
                "Every view and sample must cover the same items."
            )


def _scored(sample: _Sample, evaluation: Evaluation, afresh: bool) -> list[ScoredItem]:
    """The items in the order of their ids. A sample is one corpus, which settles CIDEr's weights."""
    report = sample.runs[0].report
    if report and len(sample.runs) == 1 and not afresh:  # a result file needs no data set
        return sorted(report.items, key=lambda item: item.id)
    asked = [item.id for item in evaluation.selection if item.id in sample.ids]
    if not asked:
        raise InputError(f"{sample.runs[0].path} has none of the items being scored. Check the subset.")
    _, scored = evaluation.measure(Run(evaluation.options, asked, sample.replies))
    return sorted(scored, key=lambda item: item.id)


def per_item_metrics(
    evaluation: Evaluation, wanted: Sequence[str] = (), rows: Sequence[Statistics] = ()
) -> list[Metric]:
    """Only a metric that every item has by itself has a best view."""
    usable = {
        metric.name: metric
        for metric in evaluation.metrics
        if metric.higher_is_better
        and (metric.scale is not None or metric.name in _SENTENCE_METRICS)
        and all(row.get(metric.statistic) is not None for row in rows)
    }
    if not usable:
        raise OptionError(f"The items of {evaluation.entry.name} have no scores of their own to choose by.")
    for name in wanted:
        choose("per-item metric", name, usable, evaluation.entry.name)
    return [usable[name] for name in wanted or usable]


def _losses(scored: Sequence[Sequence[ScoredItem]], warnings: list[str]) -> dict[str, int]:
    items = [item for sample in scored for item in sample]
    counts = {"unanswered": sum(not item.prediction.ok for item in items)}
    if counts["unanswered"]:
        warnings.append(
            f"{counts['unanswered']:,} of {len(items):,} replies give no answer and count as wrong."
        )
    if failures := sum(item.statistics.get("judge_failed", 0) for item in items):
        counts["judge_failures"] = failures
        warnings.append(f"The judge failed on {failures:,} of {len(items):,} replies, which count as 0.")
    return counts


# The command.

# The study's views in the order in which it breaks ties, and its sampling.
_VIEWS = {"bird": {"context": "bev"}} | {
    side: {"context": "multiview", "view": side} for side in ("00", "10", "01", "11")
}
_SAMPLES = 20
_TEMPERATURE = 0.8


@evaluation_command()
@click.argument("inputs", metavar="[NAME] [[VIEW=]FILE]...", nargs=-1, required=True)
@click.option("--metric", "metrics", multiple=True, help="A per-item metric. Repeatable. By default, all.")
@click.option(
    "--samples",
    type=click.IntRange(1),
    help=f"Samples of each view: {_SAMPLES} from a model, or all that the files have.",
)
@launch_flags
@click.option("--view", "views", multiple=True, help=f"{', '.join(_VIEWS)}. Repeatable. By default, all.")
@click.option("--temperature", type=NumberRange(0, 2), help=f"For the model. By default, {_TEMPERATURE}.")
@click.option("--dry-run", is_flag=True, help="State the number of requests, and stop.")
@json_flag
def oracle(
    inputs: tuple[str, ...],
    metrics: tuple[str, ...],
    samples: int | None,
    views: tuple[str, ...],
    temperature: float | None,
    dry_run: bool,
    as_json: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Score each question by its best view (Best-of-N), beside the mean of single views (k = 1).

    Best-of-N gains from noise, so split-half picks each view on half of its samples and scores the rest.

    Give result files or logs: each context is a view, and epochs or repeated files are its samples.
    Or give a benchmark's NAME and --model, and the study's five views are run through Inspect.
    """
    name = inputs[0] if inputs[0] in load_catalogue().benchmarks else None
    files = [_labelled(text) for text in inputs[bool(name) :]]
    if launch := launch_from(**flags):
        if name is None or files:
            raise OptionError(
                "--model takes a benchmark's name and no files, as in: oracle scanqa --model M."
            )
        temperature = _TEMPERATURE if temperature is None else temperature
        launch = replace(launch, epochs=samples or _SAMPLES, temperature=temperature)
        evaluations = _evaluations(name, views, metrics, options)
        plan = _announce(evaluations, launch)
        if dry_run:
            if as_json:
                print_json(plan)
            return
        files = list(zip(evaluations, run_in_host(list(evaluations.values()), launch), strict=True))
        options = {}  # the logs hold them
    elif not files:
        raise OptionError(f"Give the results of {name}'s views, or a model to ask with --model.")
    elif views or dry_run or temperature is not None or flags["limit"]:
        raise OptionError("--view, --limit, --temperature and --dry-run need --model. Leave them out.")

    report = oracle_report(read_runs(files, name, options), options, samples, metrics)
    warn_once(*report.warnings)
    if as_json:
        print_json(report)
    else:
        _print(report)


def _labelled(text: str) -> tuple[str | None, Path]:
    label, equals, path = text.partition("=")
    return (label, Path(path)) if label and equals and not os.path.lexists(text) else (None, Path(text))


def _evaluations(
    name: str, views: Sequence[str], metrics: Sequence[str], options: dict[str, Any]
) -> dict[str, Evaluation]:
    wanted = dict.fromkeys(view.strip() for text in views for view in text.split(",")) or _VIEWS
    for view in wanted:
        choose("view", view, _VIEWS, "The oracle")
    if len(wanted) < 2:
        raise OptionError(f"The oracle needs at least 2 views. Choose from: {', '.join(_VIEWS)}.")
    if clashes := sorted({"context", "views"} & options.keys()):
        raise OptionError(f"The oracle sets {clashes[0]} itself. Choose its views with --view.")
    evaluations = {view: Evaluation(name, **options, **_VIEWS[view]) for view in wanted}
    per_item_metrics(next(iter(evaluations.values())), metrics)
    return evaluations


def _announce(evaluations: dict[str, Evaluation], launch: Launch) -> dict[str, Any]:
    requests = sum(map(launch.requests, evaluations.values()))
    items = len(next(iter(evaluations.values())).items[: launch.limit])
    click.echo(
        f"{requests:,} requests to {launch.model}: {items:,} items x {len(evaluations)} views x "
        f"{launch.epochs} samples. An unfinished run under {launch.log_dir} is resumed.",
        err=True,
    )
    return {"requests": requests, "items": items, "views": list(evaluations), "samples": launch.epochs}


def _print(report: OracleReport) -> None:
    rows = []
    for name, found in report.metrics.items():
        rows += [
            [name, "k = 1", *with_interval(found.k1), "", ""],
            ["", "split-half", *with_interval(found.split_half), *with_interval(found.split_half_gain, True)],
            ["", "Best-of-N", *with_interval(found.best_of_n), *with_interval(found.best_of_n_gain, True)],
        ]
    headers = ["metric", "estimator", "value", "95% interval", "gain", "95% interval"]
    print_table(headers, rows, text_columns=2)
    click.echo()
    alone = report.metrics.values()
    rows = [[view, *(number(found.views[view].value) for found in alone)] for view in report.views]
    print_table(["each view alone", *report.metrics], rows)
    click.echo(f"\n{counts(report.counts)}")
    click.echo("Best-of-N uses the answers and gains from noise alone. Split-half does not gain from noise.")
    click.echo(f"Signature: {report.signature}")
