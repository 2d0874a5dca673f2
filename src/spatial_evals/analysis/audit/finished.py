"""Reading what an audit is given: results, hosts' logs and plain predictions, each under its role."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from spatial_evals.analysis.audit import roles
from spatial_evals.analysis.audit.plan import options_for
from spatial_evals.analysis.audit.roles import ALTERED, ANY_PICTURES, BLIND, SCENE, SWAPPED
from spatial_evals.errors import InputError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.log import Log
from spatial_evals.options import EXTERNAL, NO_CONTROL, Shapes
from spatial_evals.predictions.from_logs import evaluation_of, run_from_log
from spatial_evals.predictions.logs import logs_for, one_log
from spatial_evals.predictions.sources import Reading, open_inputs
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.scoring import read_run

READING = tuple(field.name for field in fields(Reading))


def read_finished(
    benchmark: str, results: Sequence[Any], flagged: Mapping[str, Any], options: Mapping[str, Any], asks: bool
) -> tuple[dict[str, Report], dict[str, str]]:
    """The reports and their labels, by role. If a model ``asks`` too, the prompt's options are its alone."""
    reader = _Reader(benchmark, options, asks)
    loaded: dict[str, Report] = {}
    taken = {}
    for role, given in [*flagged.items(), *((None, given) for given in results)]:
        is_path = isinstance(given, str | os.PathLike)
        name = str(given) if is_path else f"the {role or f'result {len(loaded) + 1}'} given"
        found = reader.reports(given, name, role)
        if role:
            label = _meant(found, role, name)
            found, taken[role] = {label: _in_role(found[label], role, label, options.get("data_dir"))}, label
        for label in found.keys() & loaded.keys():
            if role:
                raise InputError(f"{label} is given for two roles. Each needs a run of its own.")
            del found[label]  # as from a pattern that matches the flagged file too
        loaded |= found
    labels = roles.assign_roles(loaded, taken)
    return {role: loaded[label] for role, label in labels.items()}, labels


class _Reader:
    def __init__(self, benchmark: str, options: Mapping[str, Any], asks: bool):
        self.benchmark, self.options = benchmark, options
        self.entry = load_catalogue().entry(benchmark)
        self.reading = Reading(**{name: options[name] for name in READING if name in options})
        shapes = Evaluation(benchmark).shapes
        # Each stored run has its own context, and the option only says which of them is audited.
        self.flags = {
            name: value
            for name, value in options.items()
            if name not in (*READING, "context") and not (asks and Shapes.PROMPT in shapes(name))
        }

    def reports(self, given: Any, name: str, role: str | None) -> dict[str, Report]:
        """By label, each run in a file, a folder or a Python value."""
        if isinstance(given, Report):
            logs: Sequence[Log] = [Log.of_report(Path(name), given)]
        else:
            inputs = open_inputs(given)
            if not (logs := [log for source in inputs for log in source.logs]):
                evaluation, run = read_run(self.benchmark, inputs, self._plain_options(role or SCENE))
                return {name: _scored(evaluation, run)}
        logs = [log for log in logs if log.benchmark == self.entry.name] or logs_for(
            logs, Path(name), self.entry.name, None
        )
        runs = defaultdict(list)
        for log in logs:
            kind = (log.options.get(option) for option in ("context", "control", "viewer"))
            runs[" ".join(str(part) for part in kind if part not in (None, NO_CONTROL))].append(log)
        return {
            f"{name} ({self.entry.name} {kind})" if len(runs) > 1 else name: self._report(shards)
            for kind, shards in runs.items()
        }

    def _plain_options(self, role: str) -> dict[str, Any]:
        context = EXTERNAL if role == ANY_PICTURES else self.options.get("context", EXTERNAL)
        if role == BLIND:
            context = BLIND if BLIND in self.entry.contexts else EXTERNAL
        controlled = role in ALTERED or (role == SWAPPED and self.entry.scene_sources)
        return options_for(self.benchmark, self.options, context) | ({"control": role} if controlled else {})

    def _report(self, shards: Sequence[Log]) -> Report:
        log = one_log(shards, self.flags)
        flags = options_for(self.benchmark, self.flags, log.options["context"])
        unchanged = all(name == "data_dir" or log.options.get(name) == value for name, value in flags.items())
        if log.report and unchanged and not self.reading.partial:
            return log.report
        reading = Reading(
            self.reading.partial, skip_damaged=self.reading.skip_damaged, epoch=self.reading.epoch
        )
        return _scored(*run_from_log(log, reading, flags))


def _scored(evaluation: Evaluation, run: Run) -> Report:
    for note in run.notes:
        warn_once(note)
    return evaluation.score(run)


def _meant(found: Mapping[str, Report], role: str, name: str) -> str:
    fitting = [
        label for label, report in found.items() if len(found) == 1 or roles.control_of(report) == role
    ]
    if len(fitting) != 1:
        raise InputError(f"{name} holds several runs: {', '.join(found)}. Give one of them as --{role}.")
    return fitting[0]


def _in_role(report: Report, role: str, label: str, data_dir: str | None) -> Report:
    """A result of plain predictions is scored again, as references and true boxes follow the control."""
    control = roles.control_of(report)
    if control == role or (role not in ALTERED and control not in ALTERED):
        return report
    if control or report.options["context"] != EXTERNAL:
        raise InputError(
            f"{label} was made {f'as a {control} run' if control else 'on the true scenes'}, so it cannot be "
            f"the {role} run. Give a run that was made with control={role}, or its plain predictions."
        )
    evaluation = Evaluation(report.benchmark, **evaluation_of(report, data_dir).options | {"control": role})
    predictions = [item.prediction for item in report.items]
    return evaluation.score(Run(evaluation.options, [p.id for p in predictions], predictions, report.model))
