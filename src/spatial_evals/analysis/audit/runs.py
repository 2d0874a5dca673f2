"""An audit's finished runs, compared two at a time, and what makes a run unfit to judge by."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from spatial_evals.analysis.audit.roles import ALTERED, MIRRORED, PRIOR, SWAPPED, input_of
from spatial_evals.analysis.comparison import contrast, obstacles
from spatial_evals.analysis.result import Result
from spatial_evals.options import EXTERNAL
from spatial_evals.recipe import Change, model_differences
from spatial_evals.report import Report, ScoredItem
from spatial_evals.scorers.differences import Difference, difference, least_p_value, resampled
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate

MOST_LOST = 0.05  # of a run's items; up to this share they are left out of each comparison
MISSABLE = 10.0  # points; "no evidence" needs a test that would have shown a gain of this size
FEWEST_ITEMS = 30  # among fewer, an effect on a tenth of all items too often leaves no trace
_WORDING = ("wording", "shots", "likelihood")  # the parts of a recipe that no context decides
LOST = {  # not the model's answers, so they say nothing of it
    "failed": ("failed", "Ask them again or, if the service refused them, use another deployment"),
    "missing": ("have no prediction", "Add them, or use --partial"),
    "truncated": ("were cut off", "Allow the model more tokens"),
}
Pair = tuple[ScoredItem, ScoredItem]


@dataclass(frozen=True)
class Gain:
    """A paired difference, with what is needed to weigh it."""

    difference: Difference
    scenes: int = 0
    sign: int = 1  # -1 if lower is better
    unchanged: bool = False  # both runs score the same on every item

    def better(self, alpha: float) -> bool:
        return self.difference.beyond_noise(alpha) and self.sign * (self.difference.value or 0) > 0

    def worse(self, alpha: float) -> bool:
        return self.difference.beyond_noise(alpha) and self.sign * (self.difference.value or 0) < 0

    def rules_out(self, size: float, alpha: float, fewest_items: int = FEWEST_ITEMS) -> bool:
        """Whether a gain of this many points would have shown."""
        is_small = self.unchanged or self.bounds[1] < size
        has_scenes_enough = self.difference.p_value is not None and least_p_value(self.scenes) < alpha
        return has_scenes_enough and self.difference.n >= fewest_items and is_small

    @property
    def bounds(self) -> list[float]:
        """The least and the most that the first run may be better by."""
        low, high = self.difference.low, self.difference.high
        if low is None or high is None:
            return [-math.inf, math.inf]
        return sorted([self.sign * low, self.sign * high])


def lift_of(lifts: Sequence[float], clusters: Sequence[str]) -> Gain:
    """The mean of values from -1 to 1. Whole clusters are resampled, and change their sign in the test."""
    if not lifts:
        return Gain(Difference(None))
    half = Metric.mean("lift", bounds=(-50, 50))
    one, other = (resampled([half], [{"lift": s * v} for v in lifts], clusters)["lift"] for s in (0.5, -0.5))
    return Gain(difference(one, other), one.scenes)


@dataclass(frozen=True)
class Runs:
    results: Mapping[str, Result]  # by role
    main: str  # the role of the input that the ladder is about
    metric: Metric
    ids: Collection[str]  # the items of the audit; the main run may have more, for the mirror test
    broken: Mapping[str, str]  # by role, why a run that was made has no score
    _gains: dict[tuple[str, str], Gain] = field(default_factory=dict)

    @cached_property
    def reports(self) -> dict[str, Report]:
        return {role: result.report for role, result in self.results.items()}

    def items(self, role: str) -> list[ScoredItem]:
        """The run's part of the audit's items, in the main run's order."""
        own = {item.id: item for item in self.reports[role].items if role == MIRRORED or item.id in self.ids}
        return [own[item.id] for item in self.reports[self.main].items if item.id in own]

    def score(self, role: str) -> Estimate:
        part = self.results[role].on((item.id, item.scene_id) for item in self.items(role))
        return found.estimate if (found := part.score(self.metric.name)) else Estimate(None)

    def gain(self, first: str, second: str) -> Gain:
        """The first run's score minus the second's. It is kept, since resampling is slow."""
        if (first, second) not in self._gains:
            self._gains[first, second] = self._gain(first, second)
        return self._gains[first, second]

    def _gain(self, first: str, second: str) -> Gain:
        pairs, key = answered(self.items(first), self.items(second)), self.metric.statistic
        keys = [(one.id, one.scene_id) for one, _ in pairs]
        found = contrast(self.results[first].on(keys), self.results[second], self.metric.name)
        unchanged = all(one.statistics.get(key) == other.statistics.get(key) for one, other in pairs)
        sign = 1 if self.metric.higher_is_better else -1
        return Gain(found.gap, found.scenes, sign, unchanged and bool(pairs))

    def fault(self, *roles: str) -> str | None:
        """Why no verdict may rest on those of these runs that there are."""
        return next(filter(None, map(self._fault, roles)), None)

    def _fault(self, role: str) -> str | None:
        if role not in self.reports:
            return self.broken.get(role)
        return too_many_lost(self.reports[role], role, role == self.main) or self._unlike_main(role)

    def _unlike_main(self, role: str) -> str | None:
        """Any second difference between the runs would be taken for the control's effect."""
        main, other = self.results[self.main], self.results[role]
        if role == PRIOR:  # another model, which is scored for the purpose
            return None
        changes = mismatches(main, other)
        if role not in ALTERED:
            # A run without the scene also lacks whatever came with it, such as candidates.
            is_alike = role == SWAPPED and input_of(main.report) == input_of(other.report)
            asking = (*_WORDING, "context", "objects", "prompt") if is_alike else _WORDING
            found = obstacles(main, other, self.metric.name)
            changes = [
                *(c for c in found if c.side == "scoring" or c.name in ("benchmark", "data")),
                *other_model(main.report, other.report),
                *(c for c in changes if c.name in asking),
            ]
        return confounded(self.main, role, changes)


def answered(first: Sequence[ScoredItem], second: Sequence[ScoredItem]) -> list[Pair]:
    """The items to which the model replied in both runs."""
    own = {item.id: item for item in first if item.prediction.status not in LOST}
    return [(own[item.id], item) for item in second if item.id in own and item.prediction.status not in LOST]


def other_model(first: Report, second: Report) -> list[Change]:
    return [Change(*pair) for pair in first.identity.differences(second.identity).items()]


def confounded(first: str, second: str, changes: Sequence[Change]) -> str | None:
    """Why the two runs cannot be set against each other, going by the first of these differences."""
    if not changes:
        return None
    return (
        f"The {first} and {second} runs also differ in their {changes[0].name} ({both(changes[0])}), "
        "which could pass for the scene's effect or hide it. Use the same for both."
    )


def too_many_lost(report: Report, role: str, must_answer: bool = False) -> str | None:
    statuses = Counter(item.prediction.status for item in report.items)
    total, lost = statuses.total(), {status: n for status, n in statuses.most_common() if status in LOST}
    if sum(lost.values()) > MOST_LOST * total:
        causes = " and ".join(
            f"{count:,} of {total:,} items {LOST[status][0]}" for status, count in lost.items()
        )
        return f"In the {role} run, {causes}. {LOST[next(iter(lost))][1]}."
    # Under a control, to give no answer may be the model's own, and right, response.
    if must_answer and statuses["unparsed"] > total / 2:
        share = f"{statuses['unparsed']:,} of {total:,}"
        return f"In the {role} run, {share} replies hold no answer. Read some of them."
    return None


def mismatches(first: Result, second: Result) -> list[Change]:
    """What is known to differ between two runs, other than their controls, items and seeds of sampling."""
    changes = [
        c for c in first.recipe.differences(second.recipe) if c.name != "control" and c.side != "selection"
    ]
    if EXTERNAL in (result.report.options["context"] for result in (first, second)):
        known = ("data", "protocol", "extract", "reader")
        changes = [c for c in changes if c.name in known]
    return changes + [c for c in model_differences(first.report, second.report) if c.name != "seed"]


def both(change: Change) -> str:
    return " and ".join("the default" if value is None else str(value) for value in change.values)
