"""Scoring offline: prediction files, Python values, host logs and result files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from spatial_evals import migrations
from spatial_evals.errors import InputError, inform, own_warnings
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.formats.files import run_from_files
from spatial_evals.runs.inputs import Input, Reading, open_inputs
from spatial_evals.runs.log import Log
from spatial_evals.runs.merging import joined, logs_for
from spatial_evals.runs.rescoring import run_from_logs


@own_warnings()
def score(benchmark: str, predictions: Any, /, **options: Any) -> Report:
    """Score a mapping from id to answer, a list of records, a path or several paths.

    The options are the flags of ``spatial-evals score``: ``partial``, ``inline_references``,
    ``skip_damaged``, ``skip_unknown``, ``id_field``, ``prediction_field``, ``box_format``, ``epoch``,
    ``model``, ``export``, and those of the evaluation, such as ``split``, ``protocol`` and ``data_dir``.
    """
    evaluation, run = read_run(benchmark, open_inputs(predictions), options)
    report = evaluation.score(run)
    inform(*report.warnings)
    return report


def read_run(benchmark: str, inputs: Sequence[Input], options: Mapping[str, Any]) -> tuple[Evaluation, Run]:
    """Read and check everything, but compute no score yet."""
    benchmark, options = load_catalogue().unaliased(benchmark, options)
    reading, flags = _split_options(options)
    if not any(given.logs for given in inputs):
        return run_from_files(benchmark, inputs, reading, flags)
    return run_from_logs(_logs(inputs, benchmark, flags), reading, flags)


@own_warnings()
def load_report(path: Path | str | Sequence[Path | str], **options: Any) -> Report:
    """The report of a result file or a host's log, or of several shards.

    A result file is taken as it stands, without the data set, unless an option changes its scoring.
    """
    reading, flags = _split_options(options)
    logs = _logs(open_inputs(path), flags.pop("benchmark", None), migrations.options(flags))
    return report_of(logs, reading, migrations.options(flags))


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
    log, *others = logs = _logs(open_inputs(path), benchmark, {})
    if others:
        log = joined(logs, evaluation_of(log.benchmark, log.options))
    inform(*log.warnings())
    return log


def _split_options(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    flags = {name: value for name, value in options.items() if value is not None}
    return Reading(**{f.name: flags.pop(f.name) for f in fields(Reading) if f.name in flags}), flags


def _logs(inputs: Sequence[Input], benchmark: str | None, flags: Mapping[str, Any]) -> list[Log]:
    logs = []
    for given in inputs:
        if not given.logs:
            raise InputError(
                f"{given.path} is not a result file or a host's log of a spatial-evals task. If it holds "
                f"predictions, make a result file first: spatial-evals score NAME {given.path} -o RESULT"
            )
        logs += logs_for(given.logs, given.path, benchmark, flags)
    return logs
