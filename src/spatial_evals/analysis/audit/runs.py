"""An audit's finished runs, compared two at a time, and what makes a run unfit to judge by."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from spatial_evals.analysis.audit.roles import ALTERED, MIRRORED, TURNED
from spatial_evals.analysis.setups import differing, setup_of
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Item
from spatial_evals.report import Report, ScoredItem, measure
from spatial_evals.scorers.differences import Difference, difference, exchange_test, least_p_value, resampled
from spatial_evals.scorers.metric import Metric, Statistics
from spatial_evals.scorers.resampling import Estimate, estimate

MOST_LOST = 0.05  # of a run's items; up to this share they are left out of each comparison
MISSABLE = 10.0  # points; "no evidence" needs a test that would have shown a gain of this size
FEWEST_ITEMS = 30  # among fewer, an effect on a tenth of all items too often leaves no trace
_LOST = {  # not the model's answers, so they say nothing of it
    "failed": ("failed", "Ask them again"),
    "missing": ("have no prediction", "Add them, or use --partial"),
    "truncated": ("were cut off", "Allow the model more tokens"),
}


@dataclass(frozen=True)
class Gain:
    """A paired difference, with what is needed to weigh it."""

    difference: Difference
    scenes: int = 0
    sign: int = 1  # -1 if lower is better
    unchanged: bool = False  # both runs score the same on every item
    least_within: float | None = None  # the least p-value of a test within scenes, if it had to be one

    def can_reach(self, alpha: float) -> bool:
        """Whether there are scenes, or items, enough for any outcome to be significant."""
        least = least_p_value(self.scenes) if self.least_within is None else self.least_within
        return self.difference.p_value is not None and least < alpha

    def better(self, alpha: float) -> bool:
        return self.difference.beyond_noise(alpha) and self.sign * (self.difference.value or 0) > 0

    def worse(self, alpha: float) -> bool:
        return self.difference.beyond_noise(alpha) and self.sign * (self.difference.value or 0) < 0

    def rules_out(self, size: float, alpha: float, fewest_items: int = FEWEST_ITEMS) -> bool:
        """Whether a gain of this many points would have shown."""
        return self.can_reach(alpha) and self.difference.n >= fewest_items and self.bounds[1] < size

    @property
    def bounds(self) -> list[float]:
        """The least and the most that the first run may be better by. They are 0 without an interval."""
        return sorted(self.sign * (end or 0) for end in (self.difference.low, self.difference.high))


def paired_gain(
    metric: Metric, first: Sequence[Statistics], second: Sequence[Statistics], scene_ids: Sequence[str]
) -> Gain:
    if not scene_ids:
        return Gain(Difference(None))
    one, other = (resampled([metric], rows, scene_ids)[metric.name] for rows in (first, second))
    found = difference(one, other)
    if found.p_value is not None:
        found = replace(found, p_value=exchange_test(metric, first, second, scene_ids))
    key = metric.statistic
    return Gain(
        found,
        int((one.items_by_scene > 0).sum()),
        1 if metric.higher_is_better else -1,
        all(mine.get(key) == theirs.get(key) for mine, theirs in zip(first, second, strict=True)),
    )


@dataclass(frozen=True)
class Runs:
    reports: Mapping[str, Report]  # by role
    main: str  # the role of the input that the ladder is about
    evaluation: Evaluation  # the main run's
    metric: Metric
    ids: Collection[str]  # the items of the audit; the main run may have more, for the mirror test
    skipped: Mapping[str, str] = field(default_factory=dict)  # by role, why there is no such run
    _gains: dict[tuple[str, str], Gain] = field(default_factory=dict)

    @cached_property
    def truth(self) -> Mapping[str, Item] | None:
        """The items that the main run was scored against, if they are on this machine."""
        try:
            with without_downloads():
                if self.evaluation.fixed_fields["data"] == self.reports[self.main].signature_fields.get(
                    "data"
                ):
                    return self.evaluation.items_by_id
        except SpatialEvalsError:
            pass
        return None

    @cached_property
    def _items(self) -> dict[str, dict[str, ScoredItem]]:
        return {role: {item.id: item for item in report.items} for role, report in self.reports.items()}

    def items(self, role: str) -> list[ScoredItem]:
        """The run's part of the audit's items, in the main run's order."""
        own = self._items[role]
        return [
            own[key] for key in self._items[self.main] if key in own and (role == MIRRORED or key in self.ids)
        ]

    def answered(self, first: str, second: str) -> list[tuple[ScoredItem, ScoredItem]]:
        """The items to which the model replied in both runs."""
        own = self._items[first]
        pairs = [(own[item.id], item) for item in self.items(second) if item.id in own]
        return [pair for pair in pairs if not any(item.prediction.status in _LOST for item in pair)]

    def score(self, role: str) -> Estimate:
        items = self.items(role)
        rows = [item.statistics for item in items] if role == MIRRORED else self._rows(role, items)
        return estimate([self.metric], rows, [item.scene_id for item in items])[self.metric.name]

    def gain(self, first: str, second: str) -> Gain:
        """The first run's score minus the second's."""
        if (first, second) not in self._gains:
            pairs = self.answered(first, second)
            rows = (
                self._rows(first, [pair[0] for pair in pairs]),
                self._rows(second, [pair[1] for pair in pairs]),
            )
            self._gains[first, second] = paired_gain(self.metric, *rows, [one.scene_id for one, _ in pairs])
        return self._gains[first, second]

    def _rows(self, role: str, items: Sequence[ScoredItem]) -> list[Statistics]:
        """CIDEr and group scores depend on which other items there are, so a part is measured again."""
        scorer = next(scorer for scorer in self.evaluation.scorers if self.metric in scorer.metrics)
        if not scorer.standalone and len(items) < len(self._items[role]):
            if self.truth is not None and all(item.id in self.truth for item in items):
                items = measure(
                    [scorer], [self.truth[item.id] for item in items], [i.prediction for i in items]
                )
            else:
                warn_once(
                    f"Without its data (see --data-dir), the {role} run's weights are those of all its items."
                )
        return [item.statistics for item in items]

    def absence(self, role: str) -> str:
        return self.skipped.get(role, f"There is no {role} run.")

    def fault(self, *roles: str) -> str | None:
        """Why no verdict may rest on those of these runs that there are."""
        return next((fault for role in roles if (fault := self._faults.get(role))), None)

    @cached_property
    def _faults(self) -> dict[str, str | None]:
        return {role: self._too_many_lost(role) or self._unlike_main(role) for role in self.reports}

    def _too_many_lost(self, role: str) -> str | None:
        statuses = Counter(item.prediction.status for item in self.reports[role].items)
        total, lost = statuses.total(), {status: n for status, n in statuses.most_common() if status in _LOST}
        opening = f"In the {role} run, "
        if sum(lost.values()) > MOST_LOST * total:
            causes = " and ".join(
                f"{count:,} of {total:,} items {_LOST[status][0]}" for status, count in lost.items()
            )
            return f"{opening}{causes}. {self.skipped.get(role) or _LOST[next(iter(lost))][1] + '.'}"
        # Under a control, to give no answer may be the model's own, and right, response.
        if role == self.main and statuses["unparsed"] > total / 2:
            return (
                f"{opening}{statuses['unparsed']:,} of {total:,} replies hold no answer. Read some of them."
            )
        return None

    def _unlike_main(self, role: str) -> str | None:
        """Any second difference between the runs would be taken for the control's effect."""
        if role in ALTERED and (found := mismatches(self.reports[self.main], self.reports[role])):
            name, values = next(iter(found.items()))
            outcome = "stability" if role == TURNED else "geometry"
            return (
                f"The {self.main} and {role} runs also differ in their {name} ({' and '.join(values)}), "
                f"which could pass for {outcome} or hide it. Make both alike."
            )
        return None


def mismatches(first: Report, second: Report) -> dict[str, list[str]]:
    """What is known to differ between two runs, other than their controls, items and seeds."""
    pair, ignored = (first, second), {"control", "subset"}
    if not (first.model and second.model):
        ignored.add("model")
    if not (first.generation and second.generation):
        pair = replace(first, generation={}), replace(second, generation={})
    setups = [setup_of(report) for report in pair]
    names = [name for name in differing(setups) if name not in ignored]
    if EXTERNAL in (setup["context"] for setup in setups):  # of such predictions only the scoring is known
        names = [name for name in names if name in ("data", "protocol", "extract")]
    return {name: [setup.get(name, "the default") for setup in setups] for name in names}
