"""A result's diagnosis, and where two results differ."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spatial_evals.analysis.comparison import Comparison, holm, obstacles
from spatial_evals.analysis.diagnosis import answers, boxes
from spatial_evals.analysis.diagnosis.cases import Cases, cases_of
from spatial_evals.analysis.diagnosis.evidence import MOST_FINDINGS, Claim, Rows, chosen
from spatial_evals.analysis.diagnosis.records import Diagnosis, Differences, Finding, Slice
from spatial_evals.analysis.diagnosis.targets import phrase, ranges_of
from spatial_evals.analysis.diagnosis.weak_spots import lapses, weak_spots
from spatial_evals.analysis.result import Result
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import InputError, SpatialEvalsError, in_words
from spatial_evals.records import Item
from spatial_evals.scorers.boxes.grounding import TargetId, Targets
from spatial_evals.scorers.differences import ALPHA, Resampled, difference, resampled
from spatial_evals.scorers.layout.scorer import LayoutScorer
from spatial_evals.scorers.metric import Metric

_SKILL = "skill"
_ALL = ("items", "all")  # their mean need not be the benchmark's overall score

_Parts = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]  # by axis and name: which rows, and all scores


class _Examined:
    """A result as rows, with the parts that get a score."""

    def __init__(self, result: Result, metric: str | None = None):
        try:
            truth = result.truth()
        except SpatialEvalsError as error:
            raise InputError(
                f"Cannot diagnose {result.label} without the questions and references behind it (see "
                f"--data-dir): {error}"
            ) from None
        evaluation = result.evaluation
        layout = next((one for one in evaluation.scorers if isinstance(one, LayoutScorer)), None)
        metric = Comparison([result]).item_metric(metric) if result.metrics else None
        values = result.item_values(metric) if metric and result.metrics[metric].grades else {}
        scored = [one for one in result.items if math.isfinite(values.get(one.id, math.nan)) or layout]
        items = [truth[one.id] for one in scored]
        if not metric or not items or not (layout or all(map(_is_diagnosable, items))):
            raise InputError(
                f"Cannot diagnose {result.label}: that takes question answering, grounding or layouts, with "
                "a metric by which each answer is right or wrong (see --metric)."
            )
        self.metric = self.measure = metric
        self.rows: Rows
        with without_downloads():
            self.cases, self.notes = cases_of(evaluation, items, scored, values)
            if layout:
                evaluation.benchmark.prepare_scoring(items)
                self.pairs, facts = boxes.layout_pairs(evaluation.benchmark, layout, items, scored)
            else:
                self.pairs, facts = boxes.grounded_pairs(items, scored), self.cases.facts
        self.is_layout = layout is not None
        if layout:
            self.rows = pairs = replace(self.pairs, score=1.0 * self.pairs.placed(self.pairs.given[:, :3]))
            self.measure = "the share of visible objects that are right (by position, except in the skills)"
            everywhere = np.ones(len(pairs.ids), bool)
            skills = {
                "recognition": (everywhere, np.isfinite(pairs.given[:, 0])),
                "position": (everywhere, pairs.score),
                "size": (everywhere, pairs.sized()),
                "yaw": (np.isfinite(pairs.period), pairs.facing(pairs.given[:, 6])),
            }
        else:
            self.rows = cases = self.cases
            names, sizes = np.unique(cases.skill, return_counts=True)
            skills = {
                str(n): (cases.skill == n, cases.score) for n in names[np.argsort(-sizes, kind="stable")]
            }
        self.parts: _Parts = {(_SKILL, name): part for name, part in skills.items() if part[0].any()} | {
            (axis, name): (inside, self.rows.score)
            for axis, ranges in ranges_of(facts).items()
            for name, inside in ranges.items()
        }
        self._scenes = {one.id: one.scene_id for one in scored}

    def scores(self) -> dict[tuple[str, str], Resampled]:
        rows: list[dict[str, Any]] = [{} for _ in self.rows.ids]
        for key, (inside, values) in self.parts.items():
            name = repr(key)
            for at, value in zip(np.flatnonzero(inside).tolist(), values[inside].tolist(), strict=True):
                rows[at][name] = value
        scenes = [self._scenes[key] for key in self.rows.ids]
        found = resampled([Metric.mean(repr(key)) for key in self.parts], rows, scenes) if rows else {}
        return {key: found[repr(key)] for key in self.parts}


def _is_diagnosable(item: Item) -> bool:
    return isinstance(item.truth, Targets | TargetId) or bool(item.references and not item.question.subject)


def _by_axis(parts: Mapping[tuple[str, str], Any]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for (axis, name), value in parts.items():
        found.setdefault(axis, {})[name] = value
    return found


def _claims(cases: Cases) -> Iterator[Claim]:
    yield from answers.habits(cases)
    yield from weak_spots(cases)


def _findings(examined: _Examined) -> tuple[list[Finding], int]:
    def told(rows: Rows, claims: Sequence[Claim]) -> list[tuple[float, Finding]]:
        return [(c.weight, Finding(c.family, c.sentence, rows.ids_of(c.failed), c.p_value)) for c in claims]

    claims, count = chosen(examined.pairs, boxes.corrections)
    found, cases = told(examined.pairs, claims), examined.cases
    mended = {key for _, finding in found for key in finding.ids}  # these have their cause already
    kept = np.full(len(cases.ids), not examined.is_layout)
    for weight, finding, left_out in lapses(cases):
        found.append((weight, finding))
        kept &= ~left_out
    cases = cases.where(kept)
    claims, more = chosen(cases, _claims, np.array([key in mended for key in cases.ids], bool))
    examined.notes += [finding.sentence for weight, finding in found if not weight]
    found = sorted(found + told(cases, claims), key=lambda pair: -pair[0])
    return [finding for weight, finding in found[:MOST_FINDINGS] if weight], count + more


def diagnose(result: Result, metric: str | None = None) -> Diagnosis:
    """Raises InputError without the result's data, and for captions and detections."""
    examined = _Examined(result, metric)
    cases, rows = examined.cases, examined.rows
    scores, parts = examined.scores(), examined.parts
    slices = _by_axis({key: Slice(one.estimate, rows.ids_of(parts[key][0])) for key, one in scores.items()})
    return Diagnosis(
        examined.measure,
        slices.pop(_SKILL, {}),
        slices,
        *_findings(examined),
        directions=answers.confusion(cases, cases.kind == "direction"),
        counts=answers.confusion(cases, cases.kind == "number"),
        biases=answers.biases(cases) | boxes.box_biases(examined.pairs),
        favourites=answers.favourites(cases),
        notes=examined.notes,
    )


def differences(first: Result, second: Result, metric: str | None = None) -> Differences:
    """The two must have the same items, as those of a ``Comparison`` do."""
    metric = Comparison([first, second]).item_metric(metric)
    one, other = _Examined(first, metric), _Examined(second, metric)
    if changes := [change.name for change in obstacles(first, second, one.metric)]:
        note = f"They differ in {in_words(changes)}, so their scores cannot be set against each other."
        return Differences({}, [], [note])
    order = _places(one.rows.ids, other.rows.ids)
    for examined in (one, other):
        if not examined.is_layout:
            examined.parts[_ALL] = (np.ones(len(order), bool), examined.rows.score)
    mine, theirs = one.scores(), other.scores()
    # A control may move a target to another range.
    shared = [k for k in mine if k in theirs and np.array_equal(one.parts[k][0], other.parts[k][0][order])]
    gaps = {key: difference(mine[key], theirs[key]) for key in shared}
    adjusted = holm([gap.p_value for gap in gaps.values()])
    gaps = {key: replace(gap, p_value=p) for (key, gap), p in zip(gaps.items(), adjusted, strict=True)}
    found, told = [], np.zeros(len(order))
    for key, gap in sorted(gaps.items(), key=lambda pair: -pair[1].n * (pair[1].value or 0) ** 2):
        (inside, values), sign = one.parts[key], math.copysign(1, gap.value or 0)
        lead = sign * (1.0 * values - other.parts[key][1][order])
        # A part is a finding only if the earlier findings do not account for its gap.
        explained = told if values is one.rows.score else 0 * told
        rest = lead - sign * explained
        is_new = not explained[inside].any() or one.rows.p_positive(inside, rest) < ALPHA / len(gaps)
        if gap.beyond_noise() and is_new:
            explained += inside * sign * rest[inside].mean()
            worse, better = sorted([(mine[key].value, first.label), (theirs[key].value, second.label)])
            place = "Over all items" if key == _ALL else f"Where {phrase(*key)}"
            sentence = (
                f"{place}, {better[1]} is ahead of {worse[1]}, {better[0]:.1f} to {worse[0]:.1f}: of "
                f"{gap.n:,} it does better on {(inside & (lead > 0)).sum():,} and worse on "
                f"{(inside & (lead < 0)).sum():,}."
            )
            found.append(Finding(key[0], sentence, one.rows.ids_of(inside & (lead > 0)), gap.p_value))
    return Differences(_by_axis(gaps), found[:MOST_FINDINGS])


def _places(ids: Sequence[str] | np.ndarray, others: Sequence[str] | np.ndarray) -> np.ndarray:
    """For each row of the one, the same row of the other. A layout's objects share an id, in one order."""
    order = np.empty(len(ids), int)
    order[np.argsort(ids, kind="stable")] = np.argsort(others, kind="stable")
    return order
