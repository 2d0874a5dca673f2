"""Where a response looks among the scene's slots: at the first ones (sinks), or at the targets.

A slot is one object: one point-cloud token in the authors' caches, the tokens of the object's line in ours.
The ratio of a slot is its attention, averaged over heads and summed over the response, divided by the
mean over slots. So 1 is an even share. Results are means over cases.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_evals.errors import InputError, examples, warn_once
from spatial_evals.plugins.studies.attention.caches import Case

_RELATIVE_ID = re.compile(r"\w+-scene\d+-\d+-\d")


@dataclass(frozen=True)
class Profile:
    """One case, boiled down so that its tensors can be let go. Arrays are by layer, but for ``slide``."""

    id: str
    sink: np.ndarray  # mean ratio of the first K slots, K being the number of targets
    target: np.ndarray  # mean ratio of the targets' slots
    sums: np.ndarray  # (3, layers): of all slots, of the first K and of the targets
    slide: np.ndarray  # by start slot: the mean ratio of K slots from there, summed over layers


def profile(case: Case, per_token: bool = False) -> Profile:
    with case.explaining():
        ratios = _ratios(case, per_token)
        count = len(case.field("obj_ids"))
        is_target = case.integers("shuffled_idxes") < count
        if is_target.shape != ratios.shape[1:] or not is_target.any():
            raise ValueError(
                f"it has {ratios.shape[1]} slots, {is_target.size} shuffled_idxes and {count} obj_ids"
            )
    first, targets = ratios[:, :count], ratios[:, is_target]
    slide = np.convolve(ratios.sum(axis=0), np.ones(count))[count - 1 :] / count
    sums = np.array([ratios.sum(axis=1), first.sum(axis=1), targets.sum(axis=1)])
    return Profile(case.id, first.mean(axis=1), targets.mean(axis=1), sums, slide)


def _ratios(case: Case, per_token: bool) -> np.ndarray:
    start, end, response = case.bounds
    if "slot_spans" in case.batch:
        spans = case.integers("slot_spans")
    else:  # the first point-cloud token stands for no object
        spans = np.arange(start + 1, end)[:, None] + [0, 1]
    by_layer = []
    for layer in case.layers("all_attentions"):
        layer = np.asarray(layer) if isinstance(layer, list) else layer
        length = len(layer[0][0])
        if response >= length or spans.max() > length:
            raise ValueError(f"token_idxes goes past the {length} tokens")
        # Counted from the end, as our caches keep only the response's rows.
        by_key = np.asarray(layer[:, response - length :, :], dtype=float).mean(axis=0).sum(axis=0)
        by_layer.append([by_key[low:high].sum() for low, high in spans])
    attention = np.array(by_layer) / (spans[:, 1] - spans[:, 0] if per_token else 1)
    if not np.isfinite(attention).all() or not attention.any(axis=1).all():
        raise ValueError("a layer's attention to the scene is zero or not a number")
    return attention / attention.mean(axis=1, keepdims=True)


def summarise(profiles: Sequence[Profile], outcomes: Mapping[str, bool]) -> dict[str, Any]:
    """The analyses as JSON. A class without cases is null."""
    if unknown := [case.id for case in profiles if case.id not in outcomes]:
        if len(unknown) == len(profiles):
            raise InputError(
                f"The answers have none of the cached questions ({examples(unknown)}). Check --results."
            )
        warn_once(f"{len(unknown):,} cached questions have no answer and are left out: {examples(unknown)}.")
    cases = [case for case in profiles if case.id in outcomes]
    if len({len(case.sink) for case in cases}) > 1:
        raise InputError("The cached cases differ in their number of layers. Analyse one model at a time.")
    classes = _classes(cases, outcomes)
    total, sink, target = np.mean([case.sums for case in cases], axis=0).tolist()
    document = {
        "counts": {"cases": len(cases)} | {name: len(members) for name, members in classes.items()},
        "layers": len(total),
        "sink": {
            name: _mean(case.sink for case in members) for name, members in (classes | {"all": cases}).items()
        },
        "target": _targets(classes) | {"total": total, "sink": sink, "target": target},
        "window": {name: _mean(case.target.mean() for case in members) for name, members in classes.items()}
        | {"slide": [*_mean_slide(cases), _mean(case.target.sum() for case in cases)]},
    }
    if relative := [case for case in cases if _RELATIVE_ID.fullmatch(case.id)]:
        document["target_relative"] = _targets(_classes(_in_settled_groups(relative, outcomes), outcomes))
    return document


def _classes(cases: Sequence[Profile], outcomes: Mapping[str, bool]) -> dict[str, list[Profile]]:
    return {
        "success": [case for case in cases if outcomes[case.id]],
        "failure": [case for case in cases if not outcomes[case.id]],
    }


def _targets(classes: Mapping[str, Sequence[Profile]]) -> dict[str, Any]:
    return {name: _mean(case.target for case in members) for name, members in classes.items()}


def _in_settled_groups(cases: Sequence[Profile], outcomes: Mapping[str, bool]) -> Sequence[Profile]:
    """Those whose forward and backward questions are both right or both wrong; failing any, all."""
    verdicts = defaultdict(set)
    for item_id in filter(_RELATIVE_ID.fullmatch, outcomes):
        verdicts[item_id[:-2]].add(outcomes[item_id])
    return [case for case in cases if len(verdicts[case.id[:-2]]) == 1] or cases


def _mean(values: Iterable[Any]) -> Any:
    values = list(values)
    return np.mean(values, axis=0).tolist() if values else None


def _mean_slide(cases: Sequence[Profile]) -> list[float]:
    """Scenes differ in their number of objects, so each start is averaged over the cases that reach it."""
    longest = max(len(case.slide) for case in cases)
    sums, counts = np.zeros(longest), np.zeros(longest)
    for case in cases:
        sums[: len(case.slide)] += case.slide
        counts[: len(case.slide)] += 1
    return (sums / counts).tolist()
