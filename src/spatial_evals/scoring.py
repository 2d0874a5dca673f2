"""Scoring offline: prediction files, Python values, host logs and result files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from spatial_evals import migrations
from spatial_evals.errors import (
    InputError,
    OptionError,
    ServiceError,
    SpatialEvalsError,
    inform,
    own_warnings,
)
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.judge.options import with_reading
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.formats.files import run_from_files
from spatial_evals.runs.inputs import Input, Reading, open_inputs
from spatial_evals.runs.log import Log
from spatial_evals.runs.merging import joined, logs_for, logs_with, task_of
from spatial_evals.runs.rescoring import run_from_logs
from spatial_evals.runs.suites import StoredRun, as_one, by_model, current, look_like_shards, runs_in

_Scored = TypeVar("_Scored")
_MOST_LISTED = 10


@own_warnings()
def score(benchmark: str, predictions: Any, /, **options: Any) -> Report:
    """Score a mapping from id to answer, a list of records, a path or several paths.

    The options are the flags of ``spatial-evals score``: ``partial``, ``inline_references``,
    ``skip_damaged``, ``skip_unknown``, ``id_field``, ``prediction_field``, ``prediction_format``,
    ``box_format``, ``epoch``, ``model``, ``export``, and those of the evaluation, such as ``split``,
    ``protocol`` and ``data_dir``. The report's ``format`` names the format that was read.
    """
    evaluation, run = read_run(benchmark, open_inputs(predictions), options)
    report = evaluation.score(run)
    inform(*report.warnings)
    return report


def read_run(benchmark: str, inputs: Sequence[Input], options: Mapping[str, Any]) -> tuple[Evaluation, Run]:
    """Read and check everything, but compute no score yet."""
    if any(given.logs for given in inputs):
        return read_stored(benchmark, only(stored_runs(benchmark, inputs, options)), options)
    benchmark, options = load_catalogue().unaliased(benchmark, options)
    return run_from_files(benchmark, inputs, *_split_options(options))


def read_stored(benchmark: str, run: StoredRun, options: Mapping[str, Any]) -> tuple[Evaluation, Run]:
    reading, flags = _split_options(load_catalogue().unaliased(benchmark, options)[1])
    evaluation, read = run_from_logs(run.logs, reading, flags)
    kinds = {"result" if log.report else "log" for log in run.logs}
    return evaluation, replace(read, format=", ".join(sorted(kinds)))


def stored_runs(
    benchmark: str | None, inputs: Sequence[Input], options: Mapping[str, Any]
) -> list[StoredRun]:
    """The runs to score. Files that are named are the parts of one, and a folder may hold many."""
    if benchmark:
        benchmark, options = load_catalogue().unaliased(benchmark, options)
    require_logs(inputs)
    inputs = of_benchmark(inputs, benchmark)
    if has_folder := any(given.is_folder for given in inputs):
        wanted = set(map(id, logs_with([log for given in inputs for log in given.logs], options)))
        runs = runs_in([replace(one, logs=[log for log in one.logs if id(log) in wanted]) for one in inputs])
    else:
        runs = current([replace(given, logs=logs_with(given.logs, options)) for given in inputs])
    is_one = len(inputs) > 1 or len({task_of(run.first) for run in runs}) == 1
    # A name chooses within a folder. It never drops a path that was given: those are then its parts.
    name = options.get("model")
    are_parts = bool(name) and len(runs) == len(inputs)
    if runs[1:] and (are_parts or look_like_shards(runs) if has_folder else is_one):
        return [as_one(runs)]
    return sorted(
        [run for run in runs if name and name in (run.first.model, run.model)] or runs, key=by_model
    )


def of_benchmark(inputs: Sequence[Input], benchmark: str | None) -> list[Input]:
    """With the logs of that benchmark alone. Raises if there is none."""
    inputs = [given for given in inputs if given.logs]
    logs_for([log for given in inputs for log in given.logs], inputs[0].path, benchmark)
    own = [
        replace(one, logs=[log for log in one.logs if benchmark in (None, log.benchmark)]) for one in inputs
    ]
    return [given for given in own if given.logs]


def only(runs: Sequence[StoredRun]) -> StoredRun:
    if len(runs) > 1:
        held = "".join(f"\n  {run.title}, {task_of(run.first)[1]}" for run in runs[:_MOST_LISTED])
        raise InputError(
            f"{runs[0].given} holds several runs ({len(runs):,}), and this takes one. Give its file, or "
            f"choose with `score --model`, --context or --split:{held}"
        )
    return runs[0]


def each_scored(
    runs: Sequence[StoredRun],
    scored: Callable[[StoredRun], _Scored],
    inputs: Sequence[Input],
    partial: bool = False,
) -> tuple[list[tuple[StoredRun, _Scored]], list[dict[str, Any]]]:
    """The runs with their scores, and a record of each without. A file that was named must have one."""
    found, errors = [], dict[StoredRun, SpatialEvalsError]()
    for run in runs:
        if run.is_named or len(runs) == 1:
            found.append((run, scored(run)))
        elif run.first.benchmark not in load_catalogue().benchmarks and not run.first.report:
            errors[run] = OptionError(f"The benchmark {run.first.benchmark} is not in the catalogue here.")
        elif not (run.is_finished or partial):
            errors[run] = InputError(
                "It is unfinished. Run it again or, to score what it has, name its file."
            )
        else:
            try:
                found.append((run, scored(run)))
            except (InputError, ServiceError) as error:
                errors[run] = error
    if not found:
        run, first = next(iter(errors.items()))
        raise type(first)(f"None of the {len(runs):,} runs has a score. The first is {run.title}. {first}")
    inform(*(f"There is no row for {run.title}. {error}" for run, error in errors.items()))
    unread = [str(error) for given in inputs for error in given.unread]
    inform(*(f"{problem} Its runs have no row." for problem in unread))
    return found, [
        {"model": run.first.model, "benchmark": run.first.benchmark, "files": run.files, "error": str(error)}
        for run, error in errors.items()
    ] + [{"error": problem} for problem in unread]


@own_warnings()
def load_report(path: Path | str | Sequence[Path | str], **options: Any) -> Report:
    """The report of a result file or a host's log, or of several shards.

    A result file is taken as it stands, without the data set, unless an option changes its scoring.
    """
    reading, flags = _split_options(options)
    benchmark = flags.pop("benchmark", None)
    flags = migrations.options(flags)
    run = only(stored_runs(benchmark, open_inputs(path), {**flags, "model": reading.model}))
    return report_of(run.logs, reading, flags)


def report_of(logs: Sequence[Log], reading: Reading, flags: Mapping[str, Any]) -> Report:
    """As ``load_report``, for logs that are open."""
    log = logs[0]
    unchanged = all(name == "data_dir" or log.options.get(name) == value for name, value in flags.items())
    if len(logs) == 1 and log.report and unchanged and reading == Reading(model=reading.model):
        return replace(
            log.report, model=reading.model or log.model, identity=log.identity.called(reading.model)
        )
    evaluation, run = run_from_logs(logs, reading, flags)
    inform(*run.notes)
    return evaluation.score(run)


@own_warnings()
def load_run(path: Path | str | Sequence[Path | str], benchmark: str | None = None) -> Log:
    """A log's or result file's ``benchmark``, ``options``, ``model`` and ``epochs`` of replies, unscored."""
    log, *others = logs = only(stored_runs(benchmark, open_inputs(path), {})).logs
    if others:
        log = joined(logs, evaluation_of(log.benchmark, log.options))
    inform(*log.warnings())
    return log


def _split_options(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    flags = with_reading({name: value for name, value in options.items() if value is not None})
    return Reading(**{f.name: flags.pop(f.name) for f in fields(Reading) if f.name in flags}), flags


def require_logs(inputs: Sequence[Input]) -> None:
    for given in inputs:
        if given.logs or given.unread:
            continue
        if given.is_foreign or given.content is None:
            raise InputError(f"{given.path} holds no run of a spatial-evals task. Check the path.")
        raise InputError(
            f"{given.path} is not a result file or a host's log of a spatial-evals task. If it holds "
            f"predictions, make a result file first: spatial-evals score NAME {given.path} -o RESULT"
        )


def main_metrics(evaluation: Evaluation) -> list[str]:
    """The headline, the catalogue's main metrics, those always shown, and plugins', which were asked for."""
    if not evaluation.has_answers:
        return []
    scorers = [scorer for scorer in evaluation.benchmark.scorers() if not scorer.always_shown]
    own = {metric.name for scorer in scorers for metric in scorer.metrics}
    main = {evaluation.headline, *evaluation.entry.main_metrics}
    return [metric.name for metric in evaluation.metrics if metric.name in main or metric.name not in own]
