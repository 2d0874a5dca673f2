"""The third rung: does the model use where things are?"""

from __future__ import annotations

from collections.abc import Mapping

from spatial_evals.analysis.audit.ladder.mirror import NO_ITEMS, MirrorTest
from spatial_evals.analysis.audit.ladder.rung import GEOMETRY, Evidence, Rung, Status, points, span
from spatial_evals.analysis.audit.ladder.runs import FEWEST_ITEMS, MISSABLE, Gain, Runs
from spatial_evals.analysis.audit.ladder.viewer_only import ignores_moved_objects
from spatial_evals.analysis.audit.roles import MIRRORED, SCRAMBLED, TURNED
from spatial_evals.scorers.differences import ALPHA

# Every mirror item turns on geometry, so a model that uses it has a large lift, and few items show it.
_MISSABLE = {SCRAMBLED: MISSABLE, MIRRORED: 25.0}
_FEWEST_ITEMS = {SCRAMBLED: FEWEST_ITEMS, MIRRORED: 6}
_LABELS = {SCRAMBLED: "gain over scrambled", MIRRORED: "mirror lift"}
_NAMES = {SCRAMBLED: "The scrambled test", MIRRORED: "The mirror test"}


def geometry_tests(runs: Runs) -> dict[str, Gain]:
    """Those of the two tests that these runs allow, by the control's role."""
    tests = {SCRAMBLED: runs.gain(runs.main, SCRAMBLED)} if SCRAMBLED in runs.reports else {}
    if MIRRORED in runs.reports and (mirror := MirrorTest(runs, runs.main)):
        tests[MIRRORED] = mirror.lift()
    return tests


def geometry_rung(runs: Runs, tests: Mapping[str, Gain]) -> Rung:
    status, sentence = _weigh(runs, tests)
    if status not in ("withheld", "not_tested"):
        lacking = [role for role in _NAMES if role not in tests]
        sentence += "".join(f" {_NAMES[role]} was not made. {_why_not(runs, role)}" for role in lacking)
    evidence = [Evidence.of(_LABELS[role], gain.difference) for role, gain in tests.items()]
    return Rung(GEOMETRY, status, sentence, evidence)


def _weigh(runs: Runs, tests: Mapping[str, Gain]) -> tuple[Status, str]:
    if fault := runs.fault(runs.main, SCRAMBLED, MIRRORED):
        return "withheld", f"There is no verdict on geometry. {fault}"
    if not tests:
        reasons = " ".join(dict.fromkeys(_why_not(runs, role) for role in _NAMES))
        return "not_tested", f"Use of geometry was not tested. {reasons}"
    able = _able(tests)
    alpha = ALPHA / max(1, len(able))
    found = ", and ".join(_describe(runs, role, gain) for role, gain in tests.items())
    inverted = MIRRORED in able and able[MIRRORED].worse(alpha)
    wrong_way = "Its left and right follow the mirror the wrong way round: check its frame's handedness."

    if any(gain.better(alpha) for gain in able.values()):
        if _any_change_would_do(runs, alpha):
            return "withheld", (
                f"There is no verdict on geometry: {found}, but the model also loses when the room is only "
                "turned, and does no better there than in a scrambled or mirrored one. It may recognise "
                "these scenes, or look them up by name, instead of reading them."
            )
        if ignores_moved_objects(runs):
            return "withheld", (
                f"There is no verdict on geometry: {found}. No answer changed when the objects moved, "
                "so it may read only the viewer's pose, or the walls."
            )
        doubt = f" {wrong_way}" if inverted else ""
        if not doubt and not (MIRRORED in able and able[MIRRORED].better(alpha)):
            doubt = " Only the scrambled rooms rule out chance, and they may also just confuse a model."
        return "passed", f"The model uses the scene's geometry: {found}.{doubt}"
    if inverted:
        return "withheld", f"There is no verdict on geometry: {found}. {wrong_way}"
    hints = {role: gain for role, gain in tests.items() if gain.bounds[0] > 0}
    if any(gain.bounds[1] >= _MISSABLE[role] for role, gain in hints.items()):
        return "too_few", f"It may use geometry, but it takes more scenes to rule out chance: {found}."
    if not any(gain.rules_out(_MISSABLE[role], alpha, _FEWEST_ITEMS[role]) for role, gain in able.items()):
        return "too_few", f"There are too few items or scenes to tell whether it uses geometry: {found}."
    if hints:
        return "no_evidence", (
            f"There is no clear evidence that it uses where things are: {found}. "
            "So small a gain may be chance, or a slight use of geometry."
        )
    return "no_evidence", f"There is no evidence that it uses where things are: {found}."


def _able(tests: Mapping[str, Gain]) -> dict[str, Gain]:
    """The tests that share the level. One that could never reach its half takes none.

    If neither could, the mirror test, as the stronger, gets all of it.
    """
    able = {role: gain for role, gain in tests.items() if gain.can_reach(ALPHA / len(tests))}
    alone = [role for role in (MIRRORED, SCRAMBLED) if role in tests and tests[role].can_reach(ALPHA)]
    return able or {role: tests[role] for role in alone[:1]}


def _any_change_would_do(runs: Runs, alpha: float) -> bool:
    """Whether the tests may show only that the model knows the true scenes, as by heart or by their ids.

    A turned room is as new to it as a scrambled one, and has the true geometry. If that costs it points,
    the evidence must hold among the altered rooms alone.
    """
    if TURNED not in runs.reports or runs.fault(TURNED) or not runs.gain(runs.main, TURNED).better(ALPHA):
        return False
    tests = [runs.gain(TURNED, SCRAMBLED)] if SCRAMBLED in runs.reports else []
    if MIRRORED in runs.reports:
        tests += [MirrorTest(runs, TURNED).lift(), MirrorTest(runs, runs.main).lift_in_the_mirror()]
    return not any(gain.better(alpha) for gain in tests)


def _describe(runs: Runs, role: str, gain: Gain) -> str:
    found = gain.difference
    if found.value is None:
        return f"the {role} run has no item to compare"
    if role == SCRAMBLED:
        return f"{runs.metric.name} is {points(gain, 'with the objects in other places')}"
    if gain.unchanged:
        return f"a mirror changed no left or right in {found.n:,} items"
    few = "" if gain.least_within is None else ", though in too few scenes to speak for others"
    return f"the mirror lift is {found.value:+.1f} on {found.n:,} items{span(gain)}{few}"


def _why_not(runs: Runs, role: str) -> str:
    if role not in runs.reports:
        return runs.absence(role)
    return NO_ITEMS if runs.truth else "It needs the benchmark's answers: give its data with --data-dir."
