"""Grounding and detection from above: the true boxes, and those of the answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from spatial_evals.extend.plan import Outline, Plan
from spatial_evals.scorers.boxes.detection import IGNORED, Detections
from spatial_evals.scorers.boxes.grounding import Targets

_MOST_DETECTIONS = 50  # a detector lists hundreds, which would hide the room


def grounding_plan(truth: Any, parts: Sequence[Any]) -> Plan:
    """``parts`` are the answer's boxes and object ids."""
    if not isinstance(truth, Targets):
        return Plan(chosen_ids=parts, draws_answer=True)
    boxes = (truth.candidates.get(part) if isinstance(part, int) else part for part in parts)
    true = [Outline.between("true", box) for box in truth.boxes]
    predicted = [Outline.between("predicted", box) for box in boxes if box]
    note = "" if true else "No object fits."
    return Plan(true + predicted, room=_candidates(truth), note=note, draws_answer=True)


def _candidates(truth: Targets) -> Iterator[Outline]:
    for box in truth.candidates.values():
        yield Outline.between("object", box)


def detection_plan(truth: Detections, answer: Detections, class_names: Sequence[str]) -> Plan:
    found = [row for row in zip(*answer, strict=True) if row[0] != IGNORED]
    best = sorted(found, key=lambda row: -row[2])[:_MOST_DETECTIONS]
    true = zip(truth.classes, truth.boxes, strict=True)
    outlines = [Outline.between("true", box, class_names[index]) for index, box in true]
    outlines += [Outline.between("predicted", box, class_names[index]) for index, box, _ in best]
    note = f"Of {len(found):,} detections, the {len(best)} with the highest scores are drawn."
    return Plan(outlines, note=note if len(best) < len(found) else "", draws_answer=True)
