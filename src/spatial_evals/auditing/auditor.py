"""A whole audit: read what is finished, ask a model the rest, and weigh the runs."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from spatial_evals.analysis.audit import roles
from spatial_evals.analysis.audit.findings import Audit, findings
from spatial_evals.analysis.audit.roles import ALTERED, BLIND, ON_TWINS, SCENE, TURNED, TWINS, TWINS_TURNED
from spatial_evals.auditing.plan import AuditPlan, make_plan, options_for
from spatial_evals.auditing.twins import shared_options, source_of, split_options
from spatial_evals.errors import (
    InputError,
    OptionError,
    ServiceError,
    SpatialEvalsError,
    UnreadError,
    own_warnings,
    warn_once,
)
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import EXTERNAL, NO_CONTROL, PRESENT, Shapes, choose
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.inputs import Input, Reading, open_inputs
from spatial_evals.runs.launch import Launch, run_in_host
from spatial_evals.runs.log import Log
from spatial_evals.runs.merging import logs_for
from spatial_evals.runs.python_model import ModelFile, PythonModel, require_counts
from spatial_evals.runs.suites import current
from spatial_evals.scoring import load_report, read_run, report_of

# Reading what an audit is given: results, hosts' logs and plain predictions, each under its role.

READING = tuple(field.name for field in fields(Reading))
_FOR_STORED_TWINS = ("data_dir", "scannet_dir", "scenes_dir", "object_table", "extract", "keep_going")


def read_finished(
    benchmark: str,
    results: Sequence[Any],
    flagged: Mapping[str, Any],
    options: Mapping[str, Any],
    for_twins: Mapping[str, Any],
    asks: bool,
) -> tuple[dict[str, Report], dict[str, str]]:
    """The reports and their labels, by role. If a model ``asks`` too, the prompt's options are its alone."""
    reader = _Reader(benchmark, options, for_twins, asks)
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
    labels = roles.assign_roles(benchmark, loaded, taken)
    return {role: loaded[label] for role, label in labels.items()}, labels


class _Reader:
    def __init__(self, benchmark: str, options: Mapping[str, Any], for_twins: Mapping[str, Any], asks: bool):
        self.benchmark, self.entry, self.for_twins = benchmark, load_catalogue().entry(benchmark), for_twins
        self.reading = {name: value for name, value in options.items() if name in READING}
        self.options = {name: value for name, value in options.items() if name not in READING}
        shapes = Evaluation(benchmark).shapes
        # Each stored run has its own context, and the option only says which of them is audited.
        kept = [n for n in self.options if n != "context" and not (asks and Shapes.PROMPT in shapes(n))]
        self.flags = {name: options[name] for name in kept}

    def reports(self, given: Any, name: str, role: str | None) -> dict[str, Report]:
        """By label, each run in a file, a folder or a Python value."""
        if isinstance(given, Report):
            logs: Sequence[Log] = [Log.of_report(Path(name), given)]
        else:
            inputs = open_inputs(given)
            if not (logs := [run.first for run in current(inputs)]):
                return {name: self._plain(inputs, role)}
        runs, own = defaultdict(list), TWINS if role in ON_TWINS else self.benchmark
        wanted = [log for log in logs if log.benchmark == own or (log.benchmark == TWINS and not role)]
        for log in wanted or logs_for(logs, Path(name), own):
            kind = (log.benchmark, *(log.options.get(option) for option in ("context", "control", "viewer")))
            runs[" ".join(str(part) for part in kind if part not in (None, NO_CONTROL))].append(log)
        return {
            f"{name} ({kind})" if len(runs) > 1 else name: self._report(shards)
            for kind, shards in runs.items()
        }

    def _plain(self, inputs: Sequence[Input], role: str | None) -> Report:
        name = TWINS if role in ON_TWINS else self.benchmark
        errors: list[SpatialEvalsError] = []
        for options in self._twins_options(role) if role in ON_TWINS else [self._plain_options(role)]:
            try:
                evaluation, run = read_run(name, inputs, options | self.reading)
            except UnreadError as error:  # their ids fit, so this is their source
                errors = [error]
                break
            except SpatialEvalsError as error:
                errors.append(error)
            else:
                warn_once(*run.notes)
                return evaluation.score(run)
        # An export's lines name their source, so a wrong guess at it is not what is amiss.
        cause = next((error for error in errors if "exported with the source" not in str(error)), errors[0])
        if "--export" in str(cause):
            command = f"spatial-evals score {name} {inputs[0].path} --export FILE -o RESULT"
            cause.args = (f"{cause} Only `score` has --export: run `{command}`, and audit that result.",)
        raise cause

    def _twins_options(self, role: str | None) -> list[dict[str, Any]]:
        """For each source that they may have. An id holds a hash of its pair, so replies fit one at most."""
        true = Evaluation(self.benchmark, **self._plain_options(SCENE))
        given = {n: v for n, v in shared_options(true).items() if n in self.options}
        given |= {**self.for_twins, **({"control": TURNED} if role == TWINS_TURNED else {})}
        own = {"source": source_of(true)}
        return [scenes | given for scenes in (own, own | {"subset": PRESENT}, {}, {"source": "scannet"})]

    def _plain_options(self, role: str | None) -> dict[str, Any]:
        context = EXTERNAL if role == roles.ANY_PICTURES else self.options.get("context", EXTERNAL)
        if role == BLIND:
            context = BLIND if BLIND in self.entry.contexts else EXTERNAL
        controlled = role in ALTERED or (role == roles.SWAPPED and self.entry.scene_sources)
        return options_for(self.benchmark, self.options, context) | ({"control": role} if controlled else {})

    def _report(self, shards: Sequence[Log]) -> Report:
        flags = options_for(self.benchmark, self.flags, shards[0].options["context"])
        if shards[0].benchmark != self.benchmark:
            flags = {name: flags[name] for name in flags.keys() & _FOR_STORED_TWINS}
        reading = {n: v for n, v in self.reading.items() if n in ("partial", "skip_damaged", "epoch")}
        return report_of(shards, Reading(**reading), flags)


def _meant(found: Mapping[str, Report], role: str, name: str) -> str:
    role_of = roles.role_on_twins if role in ON_TWINS else roles.control_of
    fitting = [label for label, report in found.items() if len(found) == 1 or role_of(report) == role]
    if len(fitting) != 1:
        flag = role.replace("_", "-")
        raise InputError(f"{name} holds several runs: {', '.join(found)}. Give one of them as --{flag}.")
    return fitting[0]


def _in_role(report: Report, role: str, label: str, data_dir: str | None) -> Report:
    """A result of plain predictions is scored again, as references and true boxes follow the control."""
    control = roles.control_of(report)
    if role in ON_TWINS:
        role = TURNED if role == TWINS_TURNED else SCENE
        if control and role == SCENE:
            raise InputError(f"{label} is a {control} run. Give the twins as they were made.")
    if control == role or (role not in ALTERED and control not in ALTERED):
        return report
    if control or report.options["context"] != EXTERNAL:
        raise InputError(
            f"{label} was made {f'as a {control} run' if control else 'on the true scenes'}, so it cannot be "
            f"the {role} run. Give a run that was made with control={role}, or its plain predictions."
        )
    evaluation = evaluation_of(report.benchmark, report.options, data_dir=data_dir, control=role)
    predictions = [item.prediction for item in report.items]
    ids = [prediction.id for prediction in predictions]
    return evaluation.score(Run(evaluation.options, ids, predictions, report.model, identity=report.identity))


# Asking and weighing.

_DEFAULT_RENDERED = ("bev", "multiview")
_HINTS = {
    BLIND: " A blind request has no scene, points or pose, and the model must still reply.",
    TWINS: " Twins are new questions about new scenes, so the model must take both from the request, and "
    "look up no id. To leave them out, give --pairs 0, or pairs=0 in Python.",
}


@own_warnings()
def audit(
    benchmark: str,
    /,
    model: Callable[[Any], Any] | str | None = None,
    *,
    budget: int | None = None,
    limit: int | None = None,
    images: bool = False,
    render: Sequence[str] | str = (),
    metric: str | None = None,
    results: Any = (),
    intersect: bool = False,
    batch_size: int | None = None,
    log_dir: Path | str | None = None,
    name: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Audit:
    """Find out whether a model beats a blind floor, uses the objects, uses their geometry, and is stable.

    ``model`` is a function as for ``evaluate``, whose ``batch_size``, ``log_dir``, ``name`` and
    ``progress`` apply, or the text of ``audit --model``. It is asked about the true scenes in the
    ``context``, without a scene, under each control, and about twins. ``budget`` is the most requests in all.

    ``results`` are finished runs, as reports or paths, and take the place of new ones. ``blind``,
    ``swapped``, ``scrambled``, ``mirrored``, ``turned``, ``rendered``, ``twins`` and ``twins_turned`` each
    take a run in that role, or predictions as ``score`` takes them. The other arguments are the flags of
    ``audit``.
    """
    require_counts(batch_size=batch_size, limit=limit, budget=budget)
    flagged = {role: options.pop(role, None) for role in roles.FLAGGED}
    function = ModelFile.named(model) if isinstance(model, str) else model
    asker: PythonModel | Launch | None = None
    if callable(function) or isinstance(function, ModelFile):
        asker = PythonModel(function, batch_size, log_dir, name, progress)
    elif isinstance(model, str) and not batch_size:
        asker = Launch(model, log_dir=Path(log_dir or "logs").expanduser())
    elif model is not None:
        raise OptionError(
            "The model must be a function that takes a Request, FILE.py:NAME or, without batch_size, an "
            f"Inspect model's name. Found: {model!r:.80}. Give finished runs as results=."
        )
    given = results if isinstance(results, list | tuple) else [results]
    renders = [render] if isinstance(render, str) else render
    return Auditor(
        benchmark, asker, options, given, flagged, renders, images, limit, budget, metric, intersect
    ).run()


@dataclass
class Auditor:
    """Reads and plans when it is made, so that the cost is known before ``run`` asks anything."""

    benchmark: str
    model: PythonModel | Launch | None
    options: Mapping[str, Any]
    results: Sequence[Any] = ()
    flagged: Mapping[str, Any] = field(default_factory=dict)  # by role
    renders: Sequence[str] = ()
    images: bool = False
    limit: int | None = None
    budget: int | None = None
    metric: str | None = None
    intersect: bool = False
    broken: dict[str, str] = field(default_factory=dict, init=False)  # by role, why a run has no score

    def __post_init__(self) -> None:
        catalogue = load_catalogue()
        given = {name: value for name, value in self.options.items() if value is not None}
        self.benchmark, options = catalogue.unaliased(self.benchmark, given)
        options = {n: v for n, v in options.items() if (n, v) != ("control", NO_CONTROL)}
        options, for_twins = split_options(self.benchmark, options)
        self.options = options
        flagged = {role: given for role, given in self.flagged.items() if given is not None}
        self._refuse_misuse(bool(self.results or flagged))
        self._reports, self._labels = read_finished(
            self.benchmark, self.results, flagged, options, for_twins, asks=self.model is not None
        )
        if self.model is None:
            self.plan = AuditPlan(roles.main_role(self._reports, options.get("context")), {}, {})
            return
        contexts = catalogue.entry(self.benchmark).contexts
        renders = self.renders or [name for name in _DEFAULT_RENDERED if self.images and name in contexts]
        asking = {name: value for name, value in options.items() if name not in READING or not self._reports}
        self.plan = make_plan(
            self.benchmark, asking, self._reports, renders, self.limit, self.budget, for_twins
        )
        for run in [r for role, r in self.plan.runs.items() if self.metric and role not in ON_TWINS]:
            known = [metric.name for metric in run.evaluation.metrics]
            choose("metric", str(self.metric), known, run.evaluation.label)

    def _refuse_misuse(self, has_results: bool) -> None:
        if self.model is None and not has_results:
            raise OptionError("Give --model to run an audit, or finished results to audit.")
        if self.model is None and self.budget:
            raise OptionError("--budget limits the requests to a model. Give --model, or leave it out.")
        control = self.options.get("control")
        if control or (control := self.options.get("context")) in roles.CONTROLS:
            raise OptionError(
                f"The audit runs {control} as a control itself. Leave out --control, and give --context "
                "only the input to be tested."
            )

    def run(self) -> Audit:
        """Ask what is planned and not yet answered, and weigh all the runs."""
        reports, labels = dict(self._reports), dict(self._labels)
        data_dir, runs = self.options.get("data_dir"), self.plan.runs
        if isinstance(self.model, Launch):
            logs = run_in_host([run.alone() for run in runs.values()], replace(self.model, limit=None))
            keep_going = any(run.evaluation.settings.keep_going for run in runs.values()) or None
            for role, log in zip(runs, logs, strict=True):
                reports[role] = load_report(log, data_dir=data_dir, keep_going=keep_going)
                labels[role] = str(log)
        elif self.model and runs:
            for role, report in self._ask_python(self.model).items():
                labels[role], reports[role] = str(report.model), report
        return findings(
            reports,
            labels,
            self.plan.main,
            metric=self.metric,
            intersect=self.intersect or self.budget is not None,
            data_dir=data_dir,
            skipped=self.plan.skipped,
            broken=self.broken,
        )

    def _ask_python(self, model: PythonModel) -> dict[str, Report]:
        found: dict[str, Report] = {}
        with model.asking([(run.evaluation, run.items) for run in self.plan.runs.values()]) as jobs:
            for role, job in zip(self.plan.runs, jobs, strict=True):
                try:
                    found[role] = job.score()
                except Exception as error:
                    # A model may be unable to run without a true scene. The other rungs stand.
                    is_the_models = isinstance(error, ServiceError) or error is job.first_error
                    if is_the_models and found and role in (*roles.CONTROLS, *ON_TWINS):
                        self.broken[role] = _breakdown(role, job.first_error or error)
                    elif isinstance(model.function, ModelFile) and not isinstance(error, SpatialEvalsError):
                        raise model.function.blame(error) from error
                    else:
                        raise
        return found


def _breakdown(role: str, error: Exception) -> str:
    cause = f"{type(error).__name__}: {' '.join(str(error).split()):.300}".rstrip(".")
    hint = _HINTS.get(role, "")
    warn_once(text := f"In the {role} run, calls failed, so it has no score. It stopped at {cause}.{hint}")
    return text
