"""Which result is better on a metric, by how much and whether that is beyond noise, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from spatial_evals.analysis.audit.roles import control_of
from spatial_evals.analysis.comparison import Contrast, contrast
from spatial_evals.analysis.page.contests import Contest
from spatial_evals.analysis.page.results import Measure, Shown
from spatial_evals.analysis.tables.rows import Entrant, Experiment
from spatial_evals.recipe import Change, differing
from spatial_evals.scorers.differences import Difference

_ALL_PAIRS_UP_TO = 6  # runs


@dataclass(frozen=True)
class Pair:
    """A contrast as the page lists it. The first is not the worse."""

    found: Contrast
    is_partial: bool
    flips: Sequence[int]  # on how many items each does better

    @property
    def first(self) -> str:
        return self.found.first.label

    @property
    def second(self) -> str:
        return self.found.second.label

    @property
    def unlike(self) -> list[str]:
        return list(map(_both, self.found.obstacles))

    @property
    def cautions(self) -> Iterator[str]:
        runs = self.found.first, self.found.second
        one, other = (run.report.generation for run in runs)
        yield from (f"They differ in {_both(change)}." for change in differing(one, other) if one and other)
        for run in runs:  # the first sentence of a warning has the fact, and the rest the remedy
            yield from (
                f"“{run.label}”: {text.partition('. ')[0].rstrip('.')}." for text in run.report.warnings
            )


@dataclass(frozen=True)
class Verdict:
    headline: str
    sentences: Sequence[str] = ()
    is_clear: bool = False
    pairs: Sequence[Pair] = ()  # the leader's first


def p_text(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def noise_text(gap: Difference) -> str:
    if gap.p_value is None:
        return "too few scenes to tell"
    return "beyond noise" if gap.beyond_noise() else "within noise"


def apart(one: Shown, other: Shown) -> bool:
    """Whether they have no question in common."""
    return one.origin != other.origin or one.keys.isdisjoint(other.keys)


def verdict(
    results: Sequence[Shown], measure: Measure, experiments: Sequence[tuple[Entrant, Experiment]]
) -> Verdict:
    contest = Contest(experiments, measure.name)
    order = {run: at for at, entry in enumerate(contest.entries) for run in entry.standing.runs}
    results = sorted(results, key=lambda result: order.get(result, len(order)))
    is_pair = len(results) == 2
    # All pairs of many runs would swamp the page: each is then set against the first and the next.
    twos = [
        (one, other)
        for (at, one), (later, other) in combinations(enumerate(results), 2)
        if (len(results) <= _ALL_PAIRS_UP_TO or at in (0, later - 1))
        and (is_pair or len({control_of(one.report), control_of(other.report)} - {None}) < 2)
    ]
    pairs = [pair for two in twos if not apart(*two) and (pair := _pair(*two, measure))]
    if not pairs:
        return Verdict(f"No two of these runs have a score on {measure.name} for the same items.")
    if is_pair:
        return Verdict(_of_pair(pairs[0]), _evidence(pairs[0]), bool(pairs[0].found.better), pairs)
    # One pair's test is the evidence only if it is the ranking's own, which pools seeds.
    top = [run for entry in contest.rivals[:2] for run in entry.standing.runs]
    is_evidence = {pairs[0].first, pairs[0].second} == {run.label for run in top}
    sentences = _evidence(pairs[0]) if is_evidence and (contest.leader or contest.tied) else []
    headline = f"By {measure.name} on {results[0].evaluation.label}: {contest.outcome}"
    return Verdict(headline, sentences, bool(contest.leader), pairs)


def _pair(one: Shown, other: Shown, measure: Measure) -> Pair | None:
    if measure.name not in one.metrics or measure.name not in other.metrics:
        return None
    found = contrast(one, other, measure.name)
    if found.gap.value is None:
        return None
    found = contrast(other, one, measure.name) if found.lead < 0 else found
    judge = measure.judge if measure.judge in one.item_scores and measure.judge in other.item_scores else None
    return Pair(found, one.keys != other.keys, list(map(len, found.flips(judge))) if judge else ())


def _both(change: Change) -> str:
    one, other = ("none" if value is None else value for value in change.values)
    return f"{change.name}: {one} against {other}"


def _of_pair(pair: Pair) -> str:
    found = pair.found
    first, second, gap, metric = f"“{pair.first}”", f"“{pair.second}”", f"{found.lead:.2f}", found.metric
    if pair.unlike:
        return f"{first} and {second} are {gap} apart on {metric}, but not under the same rules."
    if not found.lead:
        return f"{first} and {second} score the same on {metric}."
    if found.gap.p_value is None:
        return f"{first} is {gap} ahead of {second} on {metric}, in too few scenes to tell that from noise."
    if found.better:
        return f"{first} is better than {second} by {gap} on {metric}, beyond noise."
    return f"{first} is {gap} ahead of {second} on {metric}, which is within noise."


def _evidence(pair: Pair) -> list[str]:
    gap, (one, other), shared = pair.found.gap, pair.found.scores, len(pair.found.first.items)
    items = f"the {shared:,} items that both have" if pair.is_partial else f"the same {shared:,} items"
    found = [f"They score {one:.2f} and {other:.2f} on {items}."]
    if gap.p_value is not None:
        interval = "no interval" if gap.low is None else f"the 95% interval {gap.low:+.2f} to {gap.high:+.2f}"
        found.append(f"The paired difference has {interval}, with {p_text(gap.p_value)}.")
    if pair.unlike:
        found.append(f"That does not show which is better, as they differ in {'; '.join(pair.unlike)}.")
    return found
