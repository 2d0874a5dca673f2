"""Systematic errors of boxes. One is claimed where a single correction of all boxes would mend many."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spatial_evals.analysis.diagnosis.evidence import FEWEST, Claim, Rows, are_few, codes, of
from spatial_evals.analysis.diagnosis.records import Bias
from spatial_evals.analysis.diagnosis.targets import seen_from
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.records import Item
from spatial_evals.report import ScoredItem
from spatial_evals.scorers.boxes.grounding import Targets
from spatial_evals.scorers.layout.matching import has_front, match_for_drawing, yaw_period
from spatial_evals.scorers.layout.records import Layout, Placed, rotated
from spatial_evals.scorers.layout.scene import POSITION_LIMIT, YAW_LIMIT
from spatial_evals.scorers.layout.scorer import LayoutScorer

_SIZE_LIMIT = math.log(1.25)  # a size is right within this factor, taken over its three sides
_TINY, _HUGE = 0.01, 1e6  # metres
_ABSENT = (math.nan,) * 7


@dataclass(frozen=True, eq=False)
class Pairs(Rows):
    """True boxes with the answers that were meant for them: centre, size and yaw, or NaN."""

    true: np.ndarray
    given: np.ndarray
    period: np.ndarray  # of the yaw, or NaN without a front
    is_matched: np.ndarray  # the answer is known to mean that object, wherever it puts it

    def placed(self, centres: np.ndarray) -> np.ndarray:
        """Objects that are matched are placed in plan, as their benchmark does."""
        off = (centres - self.true[:, :3]) * np.where(self.is_matched[:, None], (1, 1, 0), 1)
        return np.linalg.norm(off, axis=1) <= POSITION_LIMIT

    @property
    def ratios(self) -> np.ndarray:
        """The logarithm of each side's ratio to the true one."""
        return np.log(self.given[:, 3:6].clip(_TINY) / self.true[:, 3:6].clip(_TINY))

    def sized(self, logarithm: np.ndarray | float = 0.0) -> np.ndarray:
        return np.abs(self.ratios - logarithm).mean(axis=1) <= _SIZE_LIMIT

    def yaw_errors(self, yaws: np.ndarray) -> np.ndarray:
        return (yaws - self.true[:, 6] + self.period / 2) % self.period - self.period / 2

    def facing(self, yaws: np.ndarray) -> np.ndarray:
        return np.abs(self.yaw_errors(yaws)) <= YAW_LIMIT


def _pairs(rows: Sequence[tuple], is_matched: bool) -> Pairs:
    ids, scenes, true, given, period = zip(*rows, strict=True) if rows else [()] * 5
    boxes = [np.array(some, dtype=float).reshape(-1, 7).clip(-_HUGE, _HUGE) for some in (true, given)]
    units = codes(ids if are_few(scenes) else scenes)
    columns = np.array(ids, dtype=object), units, np.zeros(len(ids), int), np.zeros(len(ids))
    return Pairs(*columns, boxes[0], boxes[1], np.array(period, dtype=float), np.full(len(ids), is_matched))


def grounded_pairs(items: Sequence[Item], scored: Sequence[ScoredItem]) -> Pairs:
    """Where as many boxes are given as are asked for. An object's id has no error of place or size."""
    rows = []
    for item, own in zip(items, scored, strict=True):
        answer, targets = own.prediction.answer, item.truth.boxes if isinstance(item.truth, Targets) else ()
        if not own.prediction.ok or not targets or isinstance(answer, int) or int in map(type, answer):
            continue
        true, given = (np.reshape(some, (-1, 2, 3)).clip(-_HUGE, _HUGE) for some in (targets, answer))
        if len(true) == len(given):
            true, given = (
                np.c_[b.mean(axis=1), b[:, 1] - b[:, 0], np.full(len(b), np.nan)] for b in (true, given)
            )
            order = [0] if len(true) == 1 else _partners(true[:, :3], given[:, :3])
            rows += [
                (item.id, own.scene_id, *pair, math.nan) for pair in zip(true, given[order], strict=True)
            ]
    return _pairs(rows, is_matched=False)


def _partners(true: np.ndarray, given: np.ndarray) -> list[int]:
    """By the least sum of squared distances, which no shift or scale of the answers changes."""
    from scipy.optimize import linear_sum_assignment

    return list(linear_sum_assignment(true @ given.T, maximize=True)[1])


def layout_pairs(
    benchmark: Benchmark, scorer: LayoutScorer, items: Sequence[Item], scored: Sequence[ScoredItem]
) -> tuple[Pairs, np.ndarray]:
    """Every visible object, in the frame in which the model answers, and the facts of each."""

    def numbers(placed: Placed, turn: int) -> list[float]:
        yaw = math.nan if placed.yaw is None else placed.yaw - turn
        return [*rotated(*placed.position[:2], -turn), placed.position[2], *placed.dimensions, yaw]

    rows, facts = [], []
    for item, own in zip(items, scored, strict=True):
        truth, plan = scorer.truth_of(item), benchmark.plan(item, None)
        camera = plan.camera if plan else None
        objects = Layout.from_answer(own.prediction.answer).objects if own.prediction.ok else ()
        objects = tuple(one for one in objects if sum(map(abs, one.position)) < _HUGE)
        partner = dict(match_for_drawing(truth, objects))
        turn, alike = truth.turn_deg or 0, Counter(one.category for one in truth.visible)
        for at, true in enumerate(truth.visible):
            given = numbers(objects[partner[at]], turn) if at in partner else _ABSENT
            period = yaw_period(true) if has_front(true) else math.nan
            rows.append((item.id, own.scene_id, numbers(true, turn), given, period))
            facts.append(seen_from(camera, true.position, true.dimensions, alike[true.category] - 1))
    return _pairs(rows, is_matched=True), np.array(facts).reshape(-1, 4)


def _on_target(pairs: Pairs, centres: np.ndarray) -> np.ndarray:
    reach = (pairs.true[:, 3:6] / 2).clip(POSITION_LIMIT)
    is_near = (np.abs(centres - pairs.true[:, :3]) <= reach).all(axis=1)
    return (pairs.is_matched | is_near) & np.isfinite(pairs.given[:, :6]).all(axis=1)


def box_biases(pairs: Pairs) -> dict[str, Bias]:
    """Among the boxes that are on their target."""
    among, off = _on_target(pairs, pairs.given[:, :3]), pairs.given - pairs.true
    errors = {f"position in {axis}": (off[:, at], "m") for at, axis in enumerate("xyz")}
    errors |= {
        "box sizes": (pairs.ratios.mean(axis=1), "times"),
        "yaw": (pairs.yaw_errors(pairs.given[:, 6]), "degrees"),
    }
    found = {}
    for name, (values, unit) in errors.items():
        if (known := among & np.isfinite(values)).any():
            median = round(float(np.median(values[known])), 6) + 0
            sides = pairs.ids_of(known & (values > 1e-3)), pairs.ids_of(known & (values < -1e-3))
            found[name] = Bias(
                math.exp(median) if unit == "times" else median, unit, int(known.sum()), *sides
            )
    return found


def _usual(values: np.ndarray) -> float:
    """The median about the densest third, which the boxes that are simply wrong do not move."""
    ordered = np.sort(values[np.isfinite(values)])
    if not len(ordered):
        return 0.0
    span = len(ordered) // 3
    start = int(np.argmin(ordered[span:] - ordered[: len(ordered) - span]))
    middle, width = ordered[start + span // 2], ordered[start + span] - ordered[start]
    return float(np.median(ordered[np.abs(ordered - middle) <= 2 * width]))


def _times(logarithm: float) -> str:
    factor = math.exp(logarithm)
    names = {0.5: "half", 2.0: "twice"}
    name = next((name for size, name in names.items() if abs(factor / size - 1) < 0.06), "")
    return f"{name} the true scale ({factor:.2f} times)" if name else f"{factor:.3g} times the true scale"


def corrections(pairs: Pairs) -> Iterator[Claim]:
    """For the positions, the sizes and the yaws, the one correction that mends most."""
    given, true, has_box = pairs.given[:, :3], pairs.true[:, :3], np.isfinite(pairs.given[:, 0])
    reach = [np.linalg.norm(centres[:, :2], axis=1).clip(_TINY) for centres in (given, true)]
    scale, shift = _usual(np.log(reach[0] / reach[1])), np.array([*map(_usual, (given - true).T)])
    shifted = "are shifted by ({:+.2f}, {:+.2f}, {:+.2f}) m".format(*shift.round(2) + 0)
    moves: dict[str, Callable[[int], np.ndarray]] = {
        f"are at {_times(scale)}": lambda sign: given / math.exp(sign * scale),
        shifted: lambda sign: given - sign * shift,
        "are mirrored in x": lambda sign: given * (-sign, 1, 1),
        "are mirrored in y": lambda sign: given * (1, -sign, 1),
        "are turned by a half turn": lambda sign: given * (-sign, -sign, 1),
        "are turned a quarter turn anticlockwise": lambda sign: given[:, [1, 0, 2]] * (sign, -sign, 1),
        "are turned a quarter turn clockwise": lambda sign: given[:, [1, 0, 2]] * (-sign, sign, 1),
        "have x and y exchanged": lambda sign: given[:, [1, 0, 2]] if sign > 0 else given,
        "have y and z exchanged": lambda sign: given[:, [0, 2, 1]] if sign > 0 else given,
    }
    fits = {words: [pairs.placed(move(sign)) for sign in (1, -1)] for words, move in moves.items()}
    right = f"within {POSITION_LIMIT} m of their place"
    yield from _best("position", "positions", pairs, has_box, pairs.placed(given), fits, right)

    best = max(fits, key=lambda words: fits[words][0].sum())
    meant = _on_target(pairs, given) | _on_target(pairs, moves[best](1))
    size = _usual(pairs.ratios.mean(axis=1)[meant])
    words = f"are too {'large' if size > 0 else 'small'}, at {_times(size)}"
    fits = {words: [meant & pairs.sized(sign * size) for sign in (1, -1)]}
    yield from _best(
        "size", "boxes", pairs, has_box, meant & pairs.sized(), fits, "on target at the right size"
    )

    yaws = pairs.given[:, 6]
    errors = pairs.yaw_errors(yaws)
    turn = math.remainder(_usual((errors[pairs.period == 360] + 45) % 360) - 45, 360)
    fits = {
        f"are off by {turn:+.0f}°": [
            pairs.facing(yaws - sign * turn) for sign in (1, -1 if abs(turn) < 150 else 0)
        ],
        "run clockwise, and not anticlockwise": [pairs.facing(-yaws), pairs.facing(yaws)],
    }
    yield from _best(
        "yaw", "yaws", pairs, np.isfinite(errors), pairs.facing(yaws), fits, f"within {YAW_LIMIT}°"
    )


def _best(
    family: str,
    subject: str,
    pairs: Pairs,
    among: np.ndarray,
    before: np.ndarray,
    fits: dict[str, list[np.ndarray]],
    right: str,
) -> Iterator[Claim]:
    """``fits`` has the boxes that are right after each correction, and after its opposite.

    Noise is mended as much by either, so a correction must beat its opposite too.
    """
    if among.sum() < FEWEST:
        return
    best = max(fits, key=lambda words: fits[words][0].sum())
    for words, (after, opposite) in fits.items():
        p_value = max(pairs.p_positive(among, 1.0 * after - rival) for rival in (before, opposite))
        tally = f"{of(among & before, among)} are {right}, and {(among & after).sum():,} would be"
        sentence = f"Its {subject} {words}: {tally} if that were corrected."
        gap = (1.0 * after - before)[among].mean() * (words == best)
        yield Claim(family, words, p_value, among, among & after & ~before, gap, sentence)
