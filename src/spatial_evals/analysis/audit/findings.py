"""An audit's findings, from finished results alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.analysis.audit import roles, rungs
from spatial_evals.analysis.audit.floor import floor_report
from spatial_evals.analysis.audit.mirror import mirror_lift
from spatial_evals.analysis.audit.roles import ALTERED, BLIND, MIRRORED, ON_TWINS, PRIOR, SCENE, TWINS
from spatial_evals.analysis.audit.rungs import GEOMETRY, STABILITY, Rung, floor_rung, objects_rung
from spatial_evals.analysis.audit.runs import Runs, both, confounded, mismatches, other_model
from spatial_evals.analysis.audit.twins import SkillLift, Twins
from spatial_evals.analysis.comparison import Comparison
from spatial_evals.analysis.result import Result
from spatial_evals.data.cache import lock
from spatial_evals.errors import OptionError, SpatialEvalsError, warn_once
from spatial_evals.options import EXTERNAL
from spatial_evals.recipe import Change, model_differences
from spatial_evals.report import Report
from spatial_evals.scorers.differences import Difference
from spatial_evals.scorers.metric import Metric, Totals
from spatial_evals.scorers.resampling import Estimate, estimate

# What an audit finds besides its ladder: the score that needs no scene, and consistency over headings.


def blind_share(found: Comparison, full: Result, blind: Result, metric: str | None) -> Estimate | None:
    """Of the right answers, those that the blind run also gets."""
    name = found.item_metric(metric)
    if name is None or not full.metrics[name].higher_is_better:
        return None
    guessed = blind.item_values(name)
    pairs = np.nan_to_num([(value, guessed[key]) for key, value in full.item_values(name).items()]).tolist()
    rows = [{"right": one, "both": min(one, other)} if one else {} for one, other in pairs]
    share = Metric("share", lambda totals: 100 * totals.sum("both") / totals.sum("right"), "right")
    return estimate([share], rows, [item.scene_id for item in full.items])["share"]


def _chance(totals: Totals) -> np.ndarray:
    return 100 * totals.mean("vrs") ** 4


_ROTATION = (
    Metric.mean("vrs"),
    Metric.mean("p4"),
    Metric("p4_by_chance", _chance, "vrs"),
    Metric(
        "p4_over_chance", lambda totals: 100 * totals.mean("p4") - _chance(totals), "vrs", bounds=(-100, 100)
    ),
    Metric.mean("same_answer"),
)


def rotation(run: Result) -> dict[str, Estimate] | None:
    """All four headings right, against four independent tries at the same accuracy."""
    if not {"vrs", "p4"} <= run.metrics.keys():
        return None
    answers = defaultdict(set)
    for item in run.items:
        answers[item.group].add(str(item.prediction.answer).lower() if item.prediction.ok else item.id)
    name = "vrs_guarded" if "vrs_guarded" in run.metrics else "vrs"
    rows = [
        {"vrs": share, "p4": float(share == 1), "same_answer": float(len(answers[item.group]) == 1)}
        if (share := item.statistics.get(name)) is not None
        else {}
        for item in run.measured(name)
    ]
    return estimate(_ROTATION, rows, [item.scene_id for item in run.items]) if any(rows) else None


# The findings as a whole.


@dataclass(frozen=True)
class Audit:
    """What a model's score owes to the scene. A verdict is None where the runs cannot tell."""

    benchmark: str
    """The benchmark's name."""
    split: str
    """The split's name."""
    model: str | None
    """The model's name, where it is known."""
    input: str
    """The context that the ladder is about."""
    metric: str
    """The metric of the scores and the gains."""
    items: int
    """How many items the input and its blind and swapped runs share."""
    uses_scene: bool | None
    """Whether the model clearly gains from the right scene. A list of its objects may be enough for that."""
    conclusion: str
    """Plain sentences that say which skills were shown, and which rung was reached."""
    ladder: Sequence[Rung] = field(repr=False)
    """Floor, objects, geometry and stability, each with its ``status``, ``sentence`` and ``evidence``."""
    scores: Mapping[str, Estimate] = field(repr=False)
    """Each run's score, by its role."""
    gains: Mapping[str, Difference] = field(repr=False)
    """The input's score minus each control's. ``prior`` is the blind floor."""
    mirror_lift: Difference | None = field(repr=False)
    """Answers that fit the world shown minus those that fit only its mirror image. It decides nothing."""
    blind_share: Estimate | None = field(repr=False)
    """Of the right answers, the share that the blind run also gets."""
    rendered_gap: Mapping[str, Difference] = field(repr=False)
    """Each rendered context's score minus the 3D input's."""
    relative_over_pose: Difference | None = field(repr=False)
    """The graph's score with ``viewer=relative`` minus that with ``viewer=pose``."""
    rotation: Mapping[str, Estimate] | None = field(repr=False)
    """Where questions are asked at four headings, how consistent the answers are."""
    reports: Mapping[str, Report] = field(repr=False)
    """Each run's report, by its role."""
    labels: Mapping[str, str] = field(repr=False)
    """Where each run came from, by its role."""
    skipped: Mapping[str, str] = field(repr=False)
    """Why a run was not made, or gives no figure, by its role."""
    twin_lift: Difference | None = field(default=None, repr=False)
    """Answers that fit the twin shown minus those that fit only the other, from -100 to 100."""
    skills: Mapping[str, SkillLift] = field(default_factory=dict, repr=False)
    """That lift for each skill, with a ``verdict``."""
    datasets: Mapping[str, Difference] = field(default_factory=dict, repr=False)
    """That lift in each data set, where the scenes come from several."""

    @property
    def uses_geometry(self) -> bool | None:
        """Whether its answers to twins follow where the moved object is."""
        return self.ladder[2].verdict

    @property
    def stable(self) -> bool | None:
        """Whether it answers twins alike when the room and the viewer turn together."""
        return self.ladder[3].verdict

    @property
    def reached(self) -> str | None:
        """The name of the highest rung that it passed with all below it."""
        return rungs.reached(self.ladder)

    def to_dict(self) -> dict[str, Any]:
        """The document that ``audit --json`` prints."""
        runs = {
            role: {
                "source": self.labels[role],
                "model": r.model,
                "signature": r.signature,
                "counts": r.counts,
            }
            for role, r in self.reports.items()
        }
        ladder = [{"question": rung.question, "answer": rung.answer, **asdict(rung)} for rung in self.ladder]
        names = "benchmark split input items metric scores gains twin_lift skills mirror_lift blind_share"
        names += " datasets rendered_gap relative_over_pose rotation skipped reached"
        names += " uses_scene uses_geometry stable conclusion"
        document = {name: getattr(self, name) for name in names.split()}
        return _plain({**document, "beats_floor": self.ladder[0].verdict, "ladder": ladder, "runs": runs})

    def save(self, folder: Path | str) -> list[Path]:
        """Write each of the model's runs as a result file, into a folder that holds no other audit."""
        place = Path(folder).expanduser()
        paths = {role: place / f"{role}.json" for role in self.reports if role != PRIOR}
        with lock(place):
            require_unused(place)
            for role, path in paths.items():
                self.reports[role].save(path)
        return list(paths.values())


def require_unused(folder: Path) -> None:
    """A folder holds one audit. Another's runs would be lost, or pass for this one's."""
    names = [f"{role}.json" for role in (*roles.INPUTS, *roles.FLAGGED, *roles.VIEWERS)]
    if taken := next((name for name in names if (folder / name).exists()), None):
        raise OptionError(f"{folder} already holds an audit ({taken}). Choose another folder, or empty it.")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return asdict(value) if isinstance(value, Estimate | Difference) else value


def findings(
    reports: Mapping[str, Report],
    labels: Mapping[str, str],
    main: str,
    *,
    metric: str | None = None,
    intersect: bool = False,
    data_dir: Path | str | None = None,
    skipped: Mapping[str, str] | None = None,
    broken: Mapping[str, str] | None = None,
) -> Audit:
    """The audit of the input ``main``. The reports, their labels and the reasons for absence go by role."""
    reports, labels, broken = {main: reports[main], **reports}, dict(labels), broken or {}
    skipped = {**(skipped or {}), **broken}
    on_twins = {role: reports.pop(role) for role in ON_TWINS if role in reports}
    results = {role: Result(labels[role], report, data_dir) for role, report in reports.items()}
    _warn_of_unfair_controls(results, main)
    comparison, aligned = _aligned(results, main, intersect)
    first, name = aligned[main], comparison.main_metric(metric)
    ids = {item.id for item in first.items}
    try:
        reports[PRIOR], labels[PRIOR] = floor_report(reports[main], ids, first.evaluation), "the blind floor"
    except SpatialEvalsError as error:
        skipped[PRIOR] = str(error)
    for role in [role for role in reports if name not in reports[role].metrics]:
        skipped[role] = f"The {'floor' if role == PRIOR else role + ' run'} is not scored by {name}."
        del reports[role]

    results = {role: results.get(role) or Result(labels[role], reports[role], data_dir) for role in reports}
    runs = Runs(results, main, first.metrics[name], ids, broken)
    deciding = (main, roles.TURNED) if first.report.benchmark == TWINS else ON_TWINS
    plain, turned = map((reports | on_twins).get, deciding)
    twins, geometry, stability = _on_twins(runs, plain, turned, skipped)
    objects, uses_scene = objects_rung(runs, bool(geometry.verdict))
    ladder = (floor_rung(runs, skipped), objects, geometry, stability)
    # No rung says what is wrong with these runs, so they give no figure.
    unfit = {role: fault for role in ALTERED if role in reports and (fault := runs.fault(role))}
    warn_once(*unfit.values())
    gained = [role for role in (*roles.CONTROLS, PRIOR) if role in reports and role not in (MIRRORED, *unfit)]
    pictures = [role for role in reports if role in roles.INPUTS and role != SCENE and SCENE in reports]
    viewers = [role if role in reports else SCENE for role in roles.VIEWERS]
    has_viewers = len(reports.keys() & viewers) == 2
    return Audit(
        benchmark=first.report.benchmark,
        split=first.report.options["split"],
        model=first.report.model,
        input=roles.input_of(first.report),
        metric=name,
        items=len(ids),
        uses_scene=uses_scene,
        conclusion=rungs.conclusion(ladder),
        ladder=ladder,
        scores={role: runs.score(role) for role in reports},
        gains={role: runs.gain(main, role).difference for role in gained},
        twin_lift=twins.pooled.difference if twins else None,
        skills=twins.skills if twins else {},
        datasets=twins.datasets if twins else {},
        mirror_lift=mirror_lift(runs) if MIRRORED in reports.keys() - unfit.keys() else None,
        blind_share=blind_share(comparison, first, aligned[BLIND], metric) if BLIND in aligned else None,
        rendered_gap={role: runs.gain(role, SCENE).difference for role in pictures},
        relative_over_pose=runs.gain(*viewers).difference if has_viewers else None,
        rotation=rotation(first),
        reports=reports | on_twins,
        labels=labels,
        skipped={role: reason for role, reason in skipped.items() if role not in reports} | unfit,
    )


def _on_twins(
    runs: Runs, plain: Report | None, turned: Report | None, skipped: Mapping[str, str]
) -> tuple[Twins | None, Rung, Rung]:
    """The third and the fourth rung."""

    def without(rung: str, role: str, fault: str | None = None) -> Rung:
        if fault := fault or runs.broken.get(role):
            return Rung(rung, "withheld", f"There is no verdict on {rung}. {fault}")
        reason = skipped.get(role, f"There is no {role} run: see `audit --{role.replace('_', '-')}`.")
        return Rung(rung, "not_tested", f"{rung.capitalize()} was not tested. {reason}")

    fault = confounded("true", TWINS, _unlike(runs.reports[runs.main], plain)) if plain else None
    if plain is None or fault:
        return None, without(GEOMETRY, TWINS, fault), without(STABILITY, TWINS, fault)
    twins = Twins(plain)
    if turned is None:
        return twins, twins.geometry_rung(), without(STABILITY, roles.TWINS_TURNED)
    changes = mismatches(Result(TWINS, plain), Result(roles.TWINS_TURNED, turned))
    return twins, twins.geometry_rung(), twins.stability_rung(turned, confounded(*ON_TWINS, changes))


def _unlike(true: Report, twins: Report) -> list[Change]:
    """How the two runs' models and inputs differ. Twins say nothing of another model or input."""
    inputs = roles.input_of(true), roles.input_of(twins)
    graphs = bool(true.options.get("graph")), bool(twins.options.get("graph"))  # beside pictures
    shown = [] if EXTERNAL in inputs else [Change("context", inputs), Change("graph", graphs)]
    changes = [change for change in shown if change.values[0] != change.values[1]]
    return changes + other_model(true, twins)


def _aligned(
    results: Mapping[str, Result], main: str, intersect: bool
) -> tuple[Comparison, dict[str, Result]]:
    """The runs that must have the same items. An altered scene's run is compared on those that it has."""
    own = results[main]
    for role in results.keys() & ALTERED:
        Comparison([own, results[role]], intersect=True)  # raises unless they share some
    alike = {role: result for role, result in results.items() if role not in ALTERED}
    if MIRRORED in results and (others := [alike[role].keys for role in alike if role != main]):
        alike[main] = own.on(own.keys - results[MIRRORED].keys.difference(*others))
    found = Comparison(alike.values(), intersect)
    return found, dict(zip(alike, found.results, strict=True))


def _warn_of_unfair_controls(results: Mapping[str, Result], main: str) -> None:
    own = results[main]
    for role, result in results.items():
        asking = model_differences(own.report, result.report) if role in roles.CONTROLS else []
        for change in mismatches(own, result):
            if change.side == "scoring" or change in asking:
                warn_once(f"The {main} and {role} runs also differ in their {change.name}: {both(change)}.")
        if lost := result.report.counts.get("missing", 0) + result.report.counts.get("unparsed", 0):
            warn_once(f"In the {role} run, {lost:,} items have no answer.")


def audits_in(reports: Mapping[str, Report], data_dir: Path | str | None = None) -> list[Audit]:
    """An audit of each run on true scenes for which these results, by their labels, hold a control."""
    results = [Result(label, report, data_dir) for label, report in reports.items()]
    companions = {own.label: _companions(own, results) for own in results if not roles.control_of(own.report)}
    controls = {label: found.keys() & roles.CONTROLS for label, found in companions.items()}
    subject = {label: (*_task_and_model(report), roles.input_of(report)) for label, report in reports.items()}
    # A run that has only the blind control says little beside a whole ladder for the same context.
    whole = {subject[label] for label in controls if controls[label] - {BLIND}}
    audits: list[Audit] = []
    for label in sorted(filter(controls.get, controls), key=lambda label: reports[label].benchmark == TWINS):
        is_served = any(audit.labels.get(TWINS) == label for audit in audits)  # as another benchmark's twins
        if is_served or (controls[label] == {BLIND} and subject[label] in whole):
            continue
        main = roles.role_of_input(roles.input_of(reports[label]))
        labels = {main: label, **companions[label]}
        try:
            by_role = {role: reports[name] for role, name in labels.items()}
            audits.append(findings(by_role, labels, main, intersect=True, data_dir=data_dir))
        except SpatialEvalsError as error:
            warn_once(f"{label} is not audited: {error}")
    return audits


def _task_and_model(report: Report) -> tuple[str, str, str | None]:
    return report.benchmark, report.options["split"], report.model


def _companions(own: Result, results: Sequence[Result]) -> dict[str, str]:
    """By role, the label of the one result that shows this input with that control, or on twins.

    Twins without words to copy come first, and then those in the benchmark's own scenes.
    """
    true = own.report
    flaws: dict[str, dict[str, tuple[bool, ...]]] = defaultdict(dict)  # by role and label
    for result in results:
        other, role = result.report, roles.control_of(result.report)
        if role in roles.CONTROLS and _task_and_model(other) == _task_and_model(true):
            is_alike = roles.input_of(other) == roles.input_of(true) and not mismatches(own, result)
            if is_alike or (role == BLIND and not other_model(true, other)):
                flaws[role][result.label] = ()
        elif other.benchmark == TWINS != true.benchmark and other.model == true.model:
            is_elsewhere = other.signature_fields["source"].partition("/")[0] != true.benchmark
            if (role := roles.role_on_twins(other)) in ON_TWINS and not _unlike(true, other):
                flaws[role][result.label] = roles.has_copyable_words(other), is_elsewhere
    best = {role: [n for n in found if found[n] == min(found.values())] for role, found in flaws.items()}
    for role, labels in best.items():
        if len(labels) > 1:
            warn_once(f"{' and '.join(labels)} could each be the {role} run, so the audit uses neither.")
    return {role: labels[0] for role, labels in best.items() if len(labels) == 1}
