"""Scoring offline: prediction files, Python values, host logs and result files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from spatial_evals.data.catalogue import load_catalogue
from spatial_evals.errors import InputError, warn_once
from spatial_evals.garbage import rare_collections
from spatial_evals.predictions.from_files import job_from_files
from spatial_evals.predictions.from_logs import evaluation_of, job_from_run
from spatial_evals.predictions.job import Job, Reading
from spatial_evals.predictions.logs import Run, one_run, runs_for
from spatial_evals.predictions.sources import Source, open_sources
from spatial_evals.report import Report

__all__ = ["Run", "evaluation_of", "load_report", "load_run", "plan", "score"]


def score(benchmark: str, predictions: Any, /, **options: Any) -> Report:
    """Score a mapping from id to answer, a list of records, a path or several paths.

    The options are the flags of ``spatial-evals score``: ``partial``, ``inline_references``,
    ``skip_damaged``, ``id_field``, ``prediction_field``, ``epoch``, ``model``, and those of the evaluation,
    such as ``split``, ``protocol`` and ``data_dir``.
    """
    report = plan(benchmark, open_sources(predictions), options).report()
    for warning in report.warnings:
        warn_once(warning)
    return report


@rare_collections()
def plan(benchmark: str, sources: Sequence[Source], options: Mapping[str, Any]) -> Job:
    """Read and check everything, but compute no score yet."""
    benchmark, options = load_catalogue().unaliased(benchmark, options)
    reading, flags = _split_options(options)
    if not any(source.runs for source in sources):
        return job_from_files(benchmark, sources, reading, flags)
    return job_from_run(_one_run(sources, benchmark, reading, flags), reading, flags)


def load_report(path: Path | str | Sequence[Path | str], **options: Any) -> Report:
    """The report of a result file or a host's log, or of several shards.

    A result file is taken as it stands, without the data set, unless an option changes its scoring.
    """
    reading, flags = _split_options(options)
    run = _one_run(open_sources(path), flags.pop("benchmark", None), reading, flags)
    unchanged = all(name == "data_dir" or run.options.get(name) == value for name, value in flags.items())
    if run.report and unchanged and reading == Reading(model=reading.model):
        return replace(run.report, model=reading.model or run.model)
    job = job_from_run(run, reading, flags)
    for note in job.notes:
        warn_once(note)
    return job.report()


def load_run(path: Path | str | Sequence[Path | str], benchmark: str | None = None) -> Run:
    """A log's or result file's ``benchmark``, ``options``, ``model`` and ``epochs`` of replies, unscored."""
    run = _one_run(open_sources(path), benchmark, Reading(), {})
    for warning in run.warnings():
        warn_once(warning)
    return run


def _split_options(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    flags = {name: value for name, value in options.items() if value is not None}
    return Reading(**{f.name: flags.pop(f.name) for f in fields(Reading) if f.name in flags}), flags


def _one_run(
    sources: Sequence[Source], benchmark: str | None, reading: Reading, flags: Mapping[str, Any]
) -> Run:
    runs = []
    for source in sources:
        if not source.runs:
            raise InputError(
                f"{source.path} is not a result file or a host's log of a spatial-evals task. If it holds "
                f"predictions, make a result file first: spatial-evals score NAME {source.path} -o RESULT"
            )
        runs += runs_for(source.runs, source.path, benchmark, flags.get("context"))
    return one_run(runs, flags, reading.model)
