"""The fourth rung: are the same items right when the room and the viewer turn together?"""

from __future__ import annotations

import numpy as np

from spatial_evals.analysis.audit.ladder.rung import STABILITY, Evidence, Rung, Status, points
from spatial_evals.analysis.audit.ladder.runs import FEWEST_ITEMS, Runs
from spatial_evals.analysis.audit.roles import TURNED
from spatial_evals.item_scores import by_preference, own_scores
from spatial_evals.scorers.differences import ALPHA
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, estimate

_MOST_CHANGED = 10.0  # per cent of items
_CHANGED = Metric.mean("changed")


def stability_rung(runs: Runs) -> Rung:
    if TURNED not in runs.reports:
        return Rung(STABILITY, "not_tested", f"Stability was not tested. {runs.absence(TURNED)}")
    gain, changed = runs.gain(runs.main, TURNED), _changed(runs)
    evidence = [
        Evidence.of("gain over turned", gain.difference),
        Evidence.of("scores that change, %", changed),
    ]
    if fault := runs.fault(runs.main, TURNED):
        return Rung(STABILITY, "withheld", f"There is no verdict on stability. {fault}", evidence)
    found = f"{runs.metric.name} is {points(gain, 'in the turned room')}"
    if changed.value:
        found = f"{changed.value:.1f}% of items change their score, and {found}"
    # The mean alone would not do: where rooms lie any way round, leaning on the axes costs nothing.
    status: Status
    if gain.better(ALPHA) or (gain.can_reach(ALPHA) and (changed.low or 0) > _MOST_CHANGED):
        status = "failed"
        sentence = f"It is not stable when the world turns: {found}. It leans on the axes, or replies vary."
    elif gain.can_reach(ALPHA) and changed.n >= FEWEST_ITEMS and (changed.high or 0) <= _MOST_CHANGED:
        status, sentence = "passed", f"It is stable when the world turns: {found}."
    else:
        status, sentence = "too_few", f"It takes more items to tell whether it is stable: {found}."
    return Rung(STABILITY, status, sentence, evidence)


def _changed(runs: Runs) -> Estimate:
    """By the first metric that items have by themselves."""
    pairs = runs.answered(runs.main, TURNED)
    metrics = {metric.name: metric for metric in runs.evaluation.metrics}
    for name in by_preference(runs.metric.name, metrics) if pairs else ():
        one, other = (own_scores(metrics[name], items) for items in zip(*pairs, strict=True))
        if (defined := np.isfinite(one + other)).any():
            changes = zip(defined, ~np.isclose(one, other), strict=True)
            rows = [{"changed": float(change)} if known else {} for known, change in changes]
            return estimate([_CHANGED], rows, [item.scene_id for item, _ in pairs])[_CHANGED.name]
    return Estimate(None)
