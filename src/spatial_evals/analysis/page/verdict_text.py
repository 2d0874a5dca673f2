"""Which result is better on a metric, by how much and whether that is beyond noise, in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spatial_evals.analysis.page.pairs import Pair


@dataclass(frozen=True)
class Standing:
    headline: str
    sentences: Sequence[str] = ()
    is_clear: bool = False
    pairs: Sequence[Pair] = ()  # the leader's first


def p_text(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def noise_text(pair: Pair) -> str:
    if pair.gap.p_value is None:
        return "too few scenes to tell"
    return "beyond noise" if pair.gap.beyond_noise() else "within noise"


def standing(labels: Sequence[str], pairs: Sequence[Pair], metric: str) -> Standing:
    if not pairs:
        return Standing(f"No two of these runs have a score on {metric} for the same items.")
    if len(labels) == 2:
        return Standing(_verdict(pairs[0], metric), _evidence(pairs[0]), _is_clear(pairs[0]), pairs)
    beaten = {pair.second for pair in pairs if pair.gap.value and not pair.unlike}
    ranked = sorted(labels, key=lambda label: -sum(pair.first == label for pair in pairs))
    leader = next((label for label in ranked if label not in beaten), ranked[0])
    ordered = sorted(pairs, key=lambda p: (p.first != leader, ranked.index(p.first), abs(p.gap.value or 0)))
    own = [pair for pair in ordered if pair.first == leader and not pair.unlike]
    ordered = own + [pair for pair in ordered if pair.first != leader or pair.unlike]
    if leader in beaten:
        return Standing(f"No run is ahead on {metric} of all those that it shares items with.", pairs=ordered)
    if not own:
        return Standing(_verdict(ordered[0], metric), _evidence(ordered[0]), _is_clear(ordered[0]), ordered)
    close = [pair.second for pair in own if not _is_clear(pair)]
    unranked = [label for label in labels if label not in {leader, *(pair.second for pair in own)}]
    if close:
        headline = f"“{leader}” is not clearly better on {metric} than {_listed(close)}."
    elif unranked:
        headline = f"“{leader}” is better on {metric} than {_listed([p.second for p in own])}, beyond noise."
    else:
        headline = f"“{leader}” is the best of {len(labels)} runs on {metric}, beyond noise."
    gap = abs(own[0].gap.value or 0)
    nearest = f"{gap:.2f} ahead of the nearest," if gap else "level with"
    sentences = [f"It is {nearest} “{own[0].second}”.", *_evidence(own[0])]
    if unranked:
        sentences.append(f"It cannot be ranked against {_listed(unranked)}: their items or rules differ.")
    return Standing(headline, sentences, not close, ordered)


def _is_clear(pair: Pair) -> bool:
    return pair.gap.beyond_noise() and not pair.unlike


def _listed(labels: Sequence[str]) -> str:
    quoted = [f"“{label}”" for label in labels]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))


def _verdict(pair: Pair, metric: str) -> str:
    first, second, gap = f"“{pair.first}”", f"“{pair.second}”", f"{abs(pair.gap.value or 0):.2f}"
    if pair.unlike:
        return f"{first} and {second} are {gap} apart on {metric}, but not under the same rules."
    if not pair.gap.value:
        return f"{first} and {second} score the same on {metric}."
    if pair.gap.p_value is None:
        return f"{first} is {gap} ahead of {second} on {metric}, in too few scenes to tell that from noise."
    if pair.gap.beyond_noise():
        return f"{first} is better than {second} by {gap} on {metric}, beyond noise."
    return f"{first} is {gap} ahead of {second} on {metric}, which is within noise."


def _evidence(pair: Pair) -> list[str]:
    gap = pair.gap
    items = (
        f"the {pair.shared:,} items that both have" if pair.is_partial else f"the same {pair.shared:,} items"
    )
    found = [f"They score {pair.scores[0]:.2f} and {pair.scores[1]:.2f} on {items}."]
    if gap.p_value is not None:
        interval = f"{gap.low:+.2f} to {gap.high:+.2f}"
        found.append(f"The paired difference has the 95% interval {interval}, with {p_text(gap.p_value)}.")
    if pair.unlike:
        found.append(f"That does not show which is better, as they differ in {'; '.join(pair.unlike)}.")
    return found
