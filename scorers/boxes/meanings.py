"""The grounding metrics in words, and why an answer missed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from spatial_evals.scorers.boxes.geometry import THRESHOLDS
from spatial_evals.scorers.metric import Reason

_SUBSETS = {
    "all": "all descriptions",
    "unique": "the descriptions whose target is the only one of its class in the scene",
    "multiple": "the descriptions whose scene has other objects of the target's class",
    "easy": "the descriptions whose scene has at most two objects of the target's class",
    "hard": "the descriptions whose scene has over two objects of the target's class",
    "view_dep": "the descriptions with a word that depends on the view, such as left",
    "view_indep": "the descriptions without a word that depends on the view",
    "zt": "the descriptions that no object fits",
    "zt_wo_d": "the descriptions that no object fits, in scenes without distractors",
    "zt_w_d": "the descriptions that no object fits, in scenes with distractors",
    "st": "the descriptions with a single target",
    "st_wo_d": "the descriptions with a single target and no distractors",
    "st_w_d": "the descriptions with a single target among distractors",
    "mt": "the descriptions with several targets",
}


def _among(subset: str) -> str:
    return _SUBSETS.get(subset, f"the descriptions of the subset {subset}")


def box_accuracy(subset: str, limit: float) -> str:
    return f"Of {_among(subset)}, the share whose box has an IoU of {limit} or more with the true one."


def box_set_f1(subset: str, limit: float) -> str:
    if subset.startswith("zt"):
        return f"Of {_among(subset)}, the share that get an empty list."
    return (
        f"The mean F1 over {_among(subset)}. A box counts if its IoU with its own target is {limit} or more."
    )


def id_accuracy(subset: str) -> str:
    return f"Of {_among(subset)}, the share for which the right object is named."


def overlap_reasons(iou: float, names: Sequence[str]) -> Iterator[Reason]:
    for limit in THRESHOLDS:
        metrics = [name for name in names if name.endswith(f"_{limit}")]
        if not iou:
            yield Reason(metrics, "no overlap", "The box does not overlap the true one.")
        elif iou < limit:
            text = f"Its IoU with the true box, in 3D, is {int(iou * 1000) / 1000}, and {limit} is needed."
            yield Reason(metrics, "too little overlap", text)


def unknown_id_reasons(
    parts: Sequence[Any], known: Mapping[int, Any], metrics: Sequence[str]
) -> Iterator[Reason]:
    if unknown := [part for part in parts if isinstance(part, int) and part not in known]:
        yield Reason(metrics, "no such object", f"The scene has no object with the id {unknown[0]}.")


def count_reasons(given: int, targets: int, metrics: Sequence[str]) -> Iterator[Reason]:
    if given != targets:
        name = "too many objects" if given > targets else "too few objects"
        yield Reason(metrics, name, f"Objects in the answer: {given:,}. Objects that fit: {targets:,}.")
