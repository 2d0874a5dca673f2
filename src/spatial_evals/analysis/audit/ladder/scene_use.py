"""The first two rungs: does the model beat a blind one, and does it gain from the right scene?"""

from __future__ import annotations

from collections.abc import Mapping

from spatial_evals.analysis.audit.ladder.rung import FLOOR, OBJECTS, Evidence, Rung, Status, points
from spatial_evals.analysis.audit.ladder.runs import MISSABLE, Gain, Runs
from spatial_evals.analysis.audit.roles import BLIND, INPUTS, PRIOR, RENDERED, SCENE, SWAPPED, input_of
from spatial_evals.controlling.ids import names_scene
from spatial_evals.options import EXTERNAL
from spatial_evals.scorers.differences import ALPHA

_THAN = {BLIND: "without a scene", SWAPPED: "with another scene"}


def floor_rung(runs: Runs) -> Rung:
    if PRIOR not in runs.reports:
        return Rung(FLOOR, "not_tested", f"It was not compared with a blind floor. {runs.absence(PRIOR)}")
    gain = runs.gain(runs.main, PRIOR)
    evidence = [Evidence.of("gain over the floor", gain.difference)]
    if fault := runs.fault(runs.main):
        return Rung(FLOOR, "withheld", f"There is no verdict on the floor. {fault}", evidence)
    status: Status
    if gain.better(ALPHA):
        status, claim = "passed", "It beats the blind floor"
    elif gain.worse(ALPHA):
        status, claim = "failed", "It is below the blind floor, so its score itself shows no skill in 3D"
    else:
        status = "no_evidence" if gain.rules_out(MISSABLE, ALPHA) and gain.bounds[0] <= 0 else "too_few"
        claim = "It does not clearly beat the blind floor"
        if gain.sign * (gain.difference.value or 0) < 0:
            claim = "It is below the blind floor, though that may be chance"
    than = f"that of {runs.reports[PRIOR].model}, which sees no scene"
    return Rung(FLOOR, status, f"{claim}: {runs.metric.name} is {points(gain, than)}.", evidence)


def objects_rung(runs: Runs, uses_geometry: bool) -> tuple[Rung, bool | None]:
    """The rung and ``uses_scene``, which is false without a clear gain even where the items are too few.

    An input shows use of the scene if it beats each of its controls. More inputs, stricter test.
    """
    inputs = [role for role in dict.fromkeys([runs.main, *runs.reports]) if role in INPUTS]
    gains = {
        role: {control: runs.gain(role, control) for control in _controls(runs, role)} for role in inputs
    }
    gains = {role: found for role, found in gains.items() if found}
    evidence = [
        Evidence.of(f"{'' if role == runs.main else role + ': '}gain over {control}", gain.difference)
        for role, found in gains.items()
        for control, gain in found.items()
    ]
    status, uses_scene, sentence = _weigh(runs, gains, uses_geometry)
    return Rung(OBJECTS, status, sentence, evidence), uses_scene


def _controls(runs: Runs, role: str) -> list[str]:
    """Another room's graph is no control for pictures, nor its pictures for a graph."""
    controls = [BLIND] if BLIND in runs.reports else []
    if swapped := runs.reports.get(SWAPPED):
        shown = input_of(swapped)
        if shown == input_of(runs.reports[role]) or (role == SCENE and shown not in RENDERED):
            controls.append(SWAPPED)
    return controls


def _weigh(
    runs: Runs, evidence: Mapping[str, Mapping[str, Gain]], uses_geometry: bool
) -> tuple[Status, bool | None, str]:
    if fault := runs.fault(runs.main, *evidence, *(role for gains in evidence.values() for role in gains)):
        return "withheld", None, f"There is no verdict on use of the scene. {fault}"
    nothing = "so nothing can be said about use of the scene."
    if not evidence:
        return "not_tested", None, f"There is no blind or swapped run, {nothing}"
    alpha = ALPHA / len(evidence)
    for role, gains in evidence.items():
        confirmed = uses_geometry and role == runs.main
        if all(gain.better(alpha) or (confirmed and _bears_out(gain, alpha)) for gain in gains.values()):
            return "passed", True, f"The model uses the scene: {_describe(runs, role, gains)}."
    if any(gain.difference.p_value is None for gains in evidence.values() for gain in gains.values()):
        return "too_few", None, f"Too few scenes define {runs.metric.name}, {nothing}"
    for role, gains in evidence.items():
        # With few scenes, or several inputs, chance too often gives intervals that all exclude zero.
        if all(gain.bounds[0] > 0 for gain in gains.values()):
            return (
                "too_few",
                None,
                (
                    "The model may use the scene, but it takes more scenes to rule out chance: "
                    f"{_describe(runs, role, gains)}."
                ),
            )
    role, gains = next(iter(evidence.items()))
    unclear = {control: gain for control, gain in gains.items() if not gain.better(alpha)}
    sentence = f"The model shows no clear use of the scene: {_describe(runs, role, unclear)}."
    if not any(gain.rules_out(MISSABLE, alpha) for gain in unclear.values()):
        verdict = None if uses_geometry else False
        return "too_few", verdict, f"{sentence} There are too few items or scenes to rule it out."
    if SWAPPED in gains and gains[SWAPPED].unchanged and _could_find_true_scenes(runs, gains, alpha):
        sentence += " If it loads scans itself, check that it loads the scene shown and not the item's own."
    return "no_evidence", False, sentence


def _bears_out(gain: Gain, alpha: float) -> bool:
    """Where the geometry is shown to matter, a gain is no chance just because few scenes have it."""
    is_gain = gain.sign * (gain.difference.value or 0) > 0
    return gain.bounds[0] > 0 or (is_gain and not gain.rules_out(MISSABLE, alpha))


def _could_find_true_scenes(runs: Runs, gains: Mapping[str, Gain], alpha: float) -> bool:
    """Whether a model that scores the same in another room may never have looked at that room."""
    if BLIND in gains and gains[BLIND].better(alpha):
        return True
    is_outside = runs.reports[runs.main].options["context"] in (EXTERNAL, "points")
    return is_outside and any(names_scene(item.id, item.scene_id) for item in runs.items(runs.main))


def _describe(runs: Runs, role: str, gains: Mapping[str, Gain]) -> str:
    parts = " and ".join(points(gain, _THAN[control]) for control, gain in gains.items())
    return f"{'with it' if role == SCENE else f'with {role} pictures'}, {runs.metric.name} is {parts}"
