"""Does a model use the 3D scene? Each finding is a paired difference with a scene-clustered interval."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spatial_evals.analysis.comparison import estimate_of
from spatial_evals.analysis.pairing import Aligned, item_metric, main_metric
from spatial_evals.scorers.differences import ALPHA, Difference, difference
from spatial_evals.scorers.metric import Metric, Totals
from spatial_evals.scorers.resampling import Estimate, estimate

# The roles of an audit's runs. Any other role is a rendered context, by its name.
SCENE, BLIND, SWAPPED, PRIOR = "scene", "blind", "swapped", "prior"
POSE, RELATIVE = "pose", "relative"  # the graph with the viewer that the scene run did not use
_FIXED_ROLES = (SCENE, BLIND, SWAPPED, PRIOR, POSE, RELATIVE)


@dataclass(frozen=True)
class Findings:
    metric: str
    scores: dict[str, Estimate]
    gains: dict[str, Difference]  # the main run's, over each control
    blind_share: Estimate | None  # of the main run's right answers, those that blind also gets
    rendered_gap: dict[str, Difference]  # rendered minus 3D input: the 2D-Cheating gap
    relative_over_pose: Difference | None
    rotation: dict[str, Estimate] | None
    uses_scene: bool | None
    conclusion: str


def audit(runs: Mapping[str, Aligned], metric: str | None = None) -> Findings:
    name = main_metric([run for role, run in runs.items() if role != PRIOR], metric)
    runs = {role: run for role, run in runs.items() if name in run.metrics}  # no judge grades the prior
    rendered = [role for role in runs if role not in _FIXED_ROLES]
    inputs = [role for role in (SCENE, *rendered) if role in runs]
    main = inputs[0]

    def gain(first: str, second: str) -> Difference:
        return difference(runs[first].scores[name], runs[second].scores[name])

    relative, pose = (role if role in runs else SCENE for role in (RELATIVE, POSE))
    # The swapped run shows another graph, so it is no control for pictures.
    evidence = {
        role: {
            control: gain(role, control)
            for control in (BLIND, SWAPPED)[: 1 + (role == SCENE)]
            if control in runs
        }
        for role in inputs
    }
    sign = 1 if runs[main].metrics[name].higher_is_better else -1
    uses_scene, conclusion = _conclude(name, {role: found for role, found in evidence.items() if found}, sign)
    return Findings(
        metric=name,
        scores={role: estimate_of(run, name) for role, run in runs.items()},
        gains={control: gain(main, control) for control in (BLIND, SWAPPED, PRIOR) if control in runs},
        blind_share=_blind_share(runs[main], runs[BLIND], metric) if BLIND in runs else None,
        rendered_gap={role: gain(role, SCENE) for role in rendered if SCENE in runs},
        relative_over_pose=gain(relative, pose)
        if relative != pose and {relative, pose} <= runs.keys()
        else None,
        rotation=_rotation(runs[main]),
        uses_scene=uses_scene,
        conclusion=conclusion,
    )


def _blind_share(full: Aligned, blind: Aligned, metric: str | None) -> Estimate | None:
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


def _rotation(run: Aligned) -> dict[str, Estimate] | None:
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


def _conclude(
    metric: str, evidence: Mapping[str, Mapping[str, Difference]], sign: int
) -> tuple[bool | None, str]:
    """An input shows use of the scene if it beats each of its controls. More inputs, stricter test."""
    if not evidence:
        return (
            None,
            "There is no blind or swapped run, so nothing can be said about use of the scene.",
        )
    if any(gain.p_value is None for gains in evidence.values() for gain in gains.values()):
        return (
            None,
            f"Too few scenes define {metric}, so nothing can be said about use of the scene.",
        )
    alpha = ALPHA / len(evidence)

    def clear(gain: Difference) -> bool:
        return gain.beyond_noise(alpha) and sign * (gain.value or 0) > 0

    for role, gains in evidence.items():
        if all(map(clear, gains.values())):
            return True, f"The model uses the scene: {_describe(metric, role, gains)}."
    for role, gains in evidence.items():
        # With few scenes, or several inputs, chance too often gives intervals that all exclude zero.
        if all(min(sign * (gain.low or 0), sign * (gain.high or 0)) > 0 for gain in gains.values()):
            return None, (
                "The model may use the scene, but it takes more scenes to rule out chance: "
                f"{_describe(metric, role, gains)}."
            )
    role, gains = next(iter(evidence.items()))
    unclear = {control: gain for control, gain in gains.items() if not clear(gain)}
    return False, f"The model shows no clear use of the scene: {_describe(metric, role, unclear)}."


_CONTROLS = {BLIND: "without a scene", SWAPPED: "with another scene"}


def _describe(metric: str, role: str, gains: Mapping[str, Difference]) -> str:
    parts: Sequence[str] = [
        f"{abs(gain.value or 0):.1f} points {'lower' if (gain.value or 0) < 0 else 'higher'} than "
        f"{_CONTROLS[control]} (95% interval {gain.low:+.1f} to {gain.high:+.1f})"
        for control, gain in gains.items()
    ]
    return f"{'with it' if role == SCENE else f'with {role} pictures'}, {metric} is {' and '.join(parts)}"
