"""An audit's findings, from finished results alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.analysis.audit import roles, rungs
from spatial_evals.analysis.audit.floor import floor_report
from spatial_evals.analysis.audit.geometry import geometry_rung, geometry_tests
from spatial_evals.analysis.audit.roles import ALTERED, BLIND, MIRRORED, POSE, PRIOR, RELATIVE, SCENE, SWAPPED
from spatial_evals.analysis.audit.rungs import Rung, floor_rung, objects_rung, stability_rung
from spatial_evals.analysis.audit.runs import Runs, mismatches
from spatial_evals.analysis.pairing import Aligned, align, item_metric, main_metric
from spatial_evals.errors import InputError, SpatialEvalsError, warn_once
from spatial_evals.report import Report
from spatial_evals.scorers.differences import Difference
from spatial_evals.scorers.metric import Metric, Totals
from spatial_evals.scorers.resampling import Estimate, estimate

# What an audit finds besides its ladder: the score that needs no scene, and consistency over headings.


def blind_share(full: Aligned, blind: Aligned, metric: str | None) -> Estimate | None:
    """Of the right answers, those that the blind run also gets."""
    name = item_metric([full, blind], metric)
    if name is None or not full.metrics[name].higher_is_better:
        return None
    pairs = np.nan_to_num([full.item_values(name), blind.item_values(name)]).T.tolist()
    rows = [{"right": one, "both": min(one, other)} if one else {} for one, other in pairs]
    share = Metric("share", lambda totals: 100 * totals.sum("both") / totals.sum("right"), "right")
    return estimate([share], rows, [item.scene_id for item in full.items])["share"]


def _chance(totals: Totals) -> np.ndarray:
    return 100 * totals.mean("vrs") ** 4


_ROTATION = (
    Metric.mean("vrs"),
    Metric.mean("p4"),
    Metric("p4_by_chance", _chance, "vrs"),
    Metric("p4_over_chance", lambda totals: 100 * totals.mean("p4") - _chance(totals), "vrs"),
    Metric.mean("same_answer"),
)


def rotation(run: Aligned) -> dict[str, Estimate] | None:
    """All four headings right, against four independent tries at the same accuracy."""
    if not {"vrs", "p4"} <= run.metrics.keys():
        return None
    answers = defaultdict(set)
    for item in run.items:
        answers[item.group].add(str(item.prediction.answer).lower() if item.prediction.ok else item.id)
    rows = [
        {"vrs": row["vrs"], "p4": row["p4"], "same_answer": float(len(answers[item.group]) == 1)}
        if (row := item.statistics).get("vrs") is not None
        else {}
        for item in run.items
    ]
    return estimate(_ROTATION, rows, [item.scene_id for item in run.items]) if any(rows) else None


# An audit's findings, from finished results alone.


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
    """Plain sentences that say which rung was reached."""
    ladder: Sequence[Rung] = field(repr=False)
    """Floor, objects, geometry and stability, each with its ``status``, ``sentence`` and ``evidence``."""
    scores: Mapping[str, Estimate] = field(repr=False)
    """Each run's score, by its role."""
    gains: Mapping[str, Difference] = field(repr=False)
    """The input's score minus each control's. ``prior`` is the blind floor."""
    mirror_lift: Difference | None = field(repr=False)
    """Answers that fit the world shown minus those that fit only the other, from -100 to 100."""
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
    """Why a run was not made, by its role."""

    @property
    def uses_geometry(self) -> bool | None:
        """Whether its answers follow where things are."""
        return self.ladder[2].verdict

    @property
    def stable(self) -> bool | None:
        """Whether it gets the same items right when the room and the viewer turn together."""
        return self.ladder[3].verdict

    @property
    def reached(self) -> str | None:
        """The name of the highest rung that it passed."""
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
        names = "benchmark split input items metric scores gains mirror_lift blind_share rendered_gap"
        names += " relative_over_pose rotation skipped reached uses_scene uses_geometry stable conclusion"
        document = {name: getattr(self, name) for name in names.split()}
        return _plain({**document, "beats_floor": self.ladder[0].verdict, "ladder": ladder, "runs": runs})

    def save(self, folder: Path | str) -> list[Path]:
        """Write each of the model's runs as a result file, which ``audit`` and ``report`` read."""
        paths = {role: Path(folder).expanduser() / f"{role}.json" for role in self.reports if role != PRIOR}
        for role, path in paths.items():
            self.reports[role].save(path)
        return list(paths.values())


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
) -> Audit:
    """The audit of the input ``main``. The reports, their labels and the reasons for absence go by role."""
    reports, labels, skipped = {main: reports[main], **reports}, dict(labels), dict(skipped or {})
    _warn_of_unfair_controls(reports, main)
    aligned = _aligned(reports, labels, main, intersect, data_dir)
    first, name = aligned[main], main_metric(list(aligned.values()), metric)
    ids = {item.id for item in first.items}
    try:
        reports[PRIOR], labels[PRIOR] = floor_report(reports[main], ids, first.evaluation), "the blind floor"
    except SpatialEvalsError as error:
        skipped[PRIOR] = str(error)
    for role in [role for role in reports if name not in reports[role].metrics]:
        skipped[role] = f"The {'floor' if role == PRIOR else role + ' run'} is not scored by {name}."
        del reports[role]

    runs = Runs(reports, main, first.evaluation, first.metrics[name], ids, skipped)
    tests = geometry_tests(runs)
    geometry = geometry_rung(runs, tests)
    objects, uses_scene = objects_rung(runs, bool(geometry.verdict))
    ladder = (floor_rung(runs), objects, geometry, stability_rung(runs))
    gained = [role for role in (*roles.CONTROLS, PRIOR) if role in reports and role != MIRRORED]
    pictures = [role for role in reports if role in roles.INPUTS and role != SCENE and SCENE in reports]
    viewers = [role if role in reports else SCENE for role in (RELATIVE, POSE)]
    has_viewers = len(reports.keys() & viewers) == 2
    return Audit(
        benchmark=first.report.benchmark,
        split=first.report.options["split"],
        model=first.report.model,
        input=roles.input_of(first.report),
        metric=name,
        items=len(ids),
        uses_scene=uses_scene,
        conclusion=rungs.conclusion(ladder, runs.fault(main)),
        ladder=ladder,
        scores={role: runs.score(role) for role in reports},
        gains={role: runs.gain(main, role).difference for role in gained},
        mirror_lift=tests[MIRRORED].difference if MIRRORED in tests else None,
        blind_share=blind_share(first, aligned[BLIND], metric) if BLIND in aligned else None,
        rendered_gap={role: runs.gain(role, SCENE).difference for role in pictures},
        relative_over_pose=runs.gain(*viewers).difference if has_viewers else None,
        rotation=rotation(first),
        reports=reports,
        labels=labels,
        skipped={role: reason for role, reason in skipped.items() if role not in reports},
    )


def _aligned(
    reports: Mapping[str, Report], labels: Mapping[str, str], main: str, intersect: bool, data_dir: Any
) -> dict[str, Aligned]:
    """The runs that must have the same items. An altered scene's run is compared on those that it has."""
    own, named = reports[main], {role: f"{labels[role]} ({role})" for role in reports}
    ids = {role: {item.id for item in report.items} for role, report in reports.items()}
    for role in reports.keys() & ALTERED:
        subjects = [f"{report.benchmark} {report.options['split']}" for report in (own, reports[role])]
        if subjects[0] != subjects[1] or ids[role].isdisjoint(ids[main]):
            raise InputError(
                f"{named[main]}, on {subjects[0]}, and {named[role]}, on {subjects[1]}, share no items. "
                "Check their splits, seeds, subsets and shards."
            )
    alike = {role: report for role, report in reports.items() if role not in ALTERED}
    if MIRRORED in reports and (others := [ids[role] for role in alike if role != main]):
        only_for_the_mirror = ids[MIRRORED].difference(*others)
        alike[main] = replace(own, items=[item for item in own.items if item.id not in only_for_the_mirror])
    aligned = align({named[role]: report for role, report in alike.items()}, intersect, data_dir)
    return dict(zip(alike, aligned, strict=True))


def _warn_of_unfair_controls(reports: Mapping[str, Report], main: str) -> None:
    for role, report in reports.items():
        found = mismatches(reports[main], report)
        names = ["protocol", "extract", *(report.generation if role in roles.CONTROLS else ())]
        if role == SWAPPED and roles.input_of(report) == roles.input_of(reports[main]):
            names = list(found)
        if role in roles.CONTROLS and len(models := {reports[main].model, report.model} - {None}) > 1:
            found["model"], names = sorted(map(str, models)), [*names, "model"]
        for name in filter(found.__contains__, names):
            warn_once(f"The {main} and {role} runs also differ in their {name}: {' and '.join(found[name])}.")
        if lost := report.counts.get("missing", 0) + report.counts.get("unparsed", 0):
            warn_once(f"In the {role} run, {lost:,} items have no answer.")


def audits_in(reports: Mapping[str, Report], data_dir: Path | str | None = None) -> list[Audit]:
    """An audit of each run on true scenes for which these results, by their labels, hold a control."""
    by_model: dict[tuple[Any, ...], dict[str, Report]] = defaultdict(dict)
    for label, report in reports.items():
        by_model[report.benchmark, report.options["split"], report.model][label] = report
    audits = []
    for group in by_model.values():
        true = {label: report for label, report in group.items() if not roles.control_of(report)}
        controls = {label: _controls_for(report, group) for label, report in true.items()}
        # A run that has only the blind control says little beside a whole ladder for the same context.
        whole = {roles.input_of(true[label]) for label in true if controls[label].keys() - {BLIND}}
        for label, report in true.items():
            if not controls[label].keys() - ({BLIND} if roles.input_of(report) in whole else set()):
                continue
            main = roles.role_of_input(roles.input_of(report))
            labels = {main: label, **controls[label]}
            try:
                by_role = {role: group[name] for role, name in labels.items()}
                audits.append(findings(by_role, labels, main, intersect=True, data_dir=data_dir))
            except SpatialEvalsError as error:
                warn_once(f"{label} is not audited: {error}")
    return audits


def _controls_for(report: Report, group: Mapping[str, Report]) -> dict[str, str]:
    """By role, the label of the one result that shows this input with that control."""
    found: dict[str, list[str]] = defaultdict(list)
    for label, other in group.items():
        role = roles.control_of(other) or ""
        alike = roles.input_of(other) == roles.input_of(report) and not mismatches(report, other)
        if role == BLIND or (role in roles.CONTROLS and alike):
            found[role].append(label)
    for role, labels in found.items():
        if len(labels) > 1:
            warn_once(f"{' and '.join(labels)} could each be the {role} run, so the audit uses neither.")
    return {role: labels[0] for role, labels in found.items() if len(labels) == 1}
