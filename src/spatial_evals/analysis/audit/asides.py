"""What an audit finds besides its ladder: the score that needs no scene, and consistency over headings."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from spatial_evals.analysis.pairing import Aligned, item_metric
from spatial_evals.scorers.metric import Metric, Totals
from spatial_evals.scorers.resampling import Estimate, estimate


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
