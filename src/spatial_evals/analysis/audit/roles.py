"""The parts that runs play in an audit, and which part a finished result plays."""

from __future__ import annotations

from collections.abc import Mapping

from spatial_evals.errors import InputError, OptionError
from spatial_evals.options import EXTERNAL, NO_CONTROL
from spatial_evals.report import Report

SCENE, BLIND, PRIOR = "scene", "blind", "prior"  # the prior is the blind floor, whichever model that is
SWAPPED, SCRAMBLED, MIRRORED, TURNED = "swapped", "scrambled", "mirrored", "turned"
POSE, RELATIVE = "pose", "relative"  # the graph with the viewer that the scene run did not use
RENDERED = ("bev", "multiview", "ego", "his", "tour", "explore")  # each is a role too
ANY_PICTURES = "rendered"
GRAPH = "graph"
TWINS, TWINS_TURNED = "twins", "twins_turned"  # the first is the name of their benchmark too

VIEWERS = (RELATIVE, POSE)
ALTERED = (SCRAMBLED, MIRRORED, TURNED)
CONTROLS = (BLIND, SWAPPED, *ALTERED)
INPUTS = (SCENE, *RENDERED, ANY_PICTURES)
ON_TWINS = (TWINS, TWINS_TURNED)
FLAGGED = (*CONTROLS, ANY_PICTURES, *ON_TWINS)  # a finished run may be given for each


def control_of(report: Report) -> str | None:
    """What the model had in place of the true scene, if anything."""
    if report.options["context"] == BLIND:
        return BLIND
    control = report.options.get("control", NO_CONTROL)
    return None if control == NO_CONTROL else str(control)


def input_of(report: Report) -> str:
    """The form in which the model had the scene."""
    return str(report.options["context"])


def has_copyable_words(report: Report) -> bool:
    """Whether a graph in a run on twins stated relations or directions, which a model can copy."""
    options = report.options
    has_graph = options.get("graph", input_of(report) not in RENDERED)
    return bool(has_graph and (options.get("viewer") == RELATIVE or options.get("relations")))


def role_of_input(context: str) -> str:
    return context if context in RENDERED else SCENE


def role_on_twins(report: Report) -> str:
    control = control_of(report)
    return f"{TWINS}_{control}" if control else TWINS


def assign_roles(benchmark: str, reports: Mapping[str, Report], taken: Mapping[str, str]) -> dict[str, str]:
    """Each role's label, going by contexts and controls. ``taken`` holds the roles that flags gave."""
    roles = dict(taken)
    unassigned = [label for label in reports if label not in roles.values()]
    # Of the graph's two viewers, the scene run is the one that its controls share.
    controls = [report for report in reports.values() if report.benchmark == benchmark and control_of(report)]
    shared = next(filter(None, map(_viewer, controls)), POSE)
    for label in sorted(unassigned, key=lambda label: _viewer(reports[label]) not in (shared, None)):
        report = reports[label]
        role = control_of(report) or role_of_input(input_of(report))
        role = role if report.benchmark == benchmark else role_on_twins(report)
        if role not in (*CONTROLS, *INPUTS, *ON_TWINS):
            raise InputError(f"{label} has the control {role}, which is no part of the audit. Use `compare`.")
        if role == SCENE and role in roles and {*map(_viewer, (reports[roles[role]], report))} == {*VIEWERS}:
            role = str(_viewer(report))
        if roles.setdefault(role, label) != label:
            raise InputError(
                f"{roles[role]} and {label} would both be the {role} run. Give one, or say which is a "
                "control with --blind, --swapped, --scrambled, --mirrored, --turned or --rendered."
            )
    return roles


def _viewer(report: Report) -> str | None:
    return report.options.get("viewer", POSE) if input_of(report) == GRAPH else None


def main_role(reports: Mapping[str, Report], context: str | None = None) -> str:
    """The input that the ladder is about: the one asked for, else that of the twins or the controls."""
    inputs = [role for role in (SCENE, *reports) if role in reports and role in INPUTS]
    if not inputs:
        raise OptionError("These are all controls. Also give the benchmark's result on its true scenes.")
    if context and (had := {input_of(reports[role]) for role in inputs}).isdisjoint({context, EXTERNAL}):
        raise OptionError(
            f"The results show the true scene as {' and '.join(sorted(had))}, not as {context}. "
            "Leave out --context."
        )
    wanted = [context] if context else [input_of(reports[r]) for r in (TWINS, *ALTERED) if r in reports]
    return next((role for name in wanted for role in inputs if input_of(reports[role]) == name), inputs[0])
