"""ScanReQA's scores.

A relative group is the questions made from one ScanQA question, its *base*, whose id names the group.
The group is right when all of them are, by refined match. Each member's ``truth`` is how many it has.
``accuracy_guarded`` asks for the guarded match, which a part of a word or a list does not pass.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.blanks import MindsBlanks
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Scorer, Statistics
from spatial_evals.scorers.qa.guarded import is_guarded_match
from spatial_evals.scorers.qa.matching import SCANREQA

_DIRECTIONS = {"-0": "forward", "-1": "backward"}
_NAMES = {
    "accuracy": "The share of groups in which every relative question is right, by refined match.",
    "recall": "Of the groups whose ScanQA question is right, the share that are right.",
    "rate_given_base_wrong": "Of the groups whose ScanQA question is wrong, the share that are right.",
    "forward": "The share of forward questions, whose ids end in -0, that are right by refined match.",
    "backward": "The share of backward questions, whose ids end in -1, that are right by refined match.",
    "base_accuracy": "The share of the groups' ScanQA questions that are right by refined match.",
}
# Upstream's names: the base, then the group, is good or bad.
_CELLS = {
    ("recall", 1): "gg",
    ("recall", 0): "gb",
    ("rate_given_base_wrong", 1): "bg",
    ("rate_given_base_wrong", 0): "bb",
}

_Value = TypeVar("_Value")


def is_base(item: Item) -> bool:
    return item.id == item.group


def _statistics(
    items: Sequence[Item], predictions: Sequence[Prediction], is_right: Callable[[Item, Prediction], bool]
) -> list[Statistics]:
    right = [int(is_right(*pair)) for pair in zip(items, predictions, strict=True)]
    rows: list[Statistics] = [{} for _ in items]
    bases: dict[str | None, int] = {}
    groups = defaultdict(list)
    for index, item in enumerate(items):
        if not is_base(item):
            groups[item.group].append(index)
            if direction := _DIRECTIONS.get(item.id[-2:]):
                rows[index][direction] = right[index]
        else:
            rows[index]["base_accuracy"] = right[index]
            if predictions[index].status != "missing":  # upstream counts only the bases it was given
                bases[item.group] = right[index]
    for group, members in groups.items():
        if len(members) == items[members[0]].truth:
            row = rows[members[0]]
            row["accuracy"] = min(right[index] for index in members)
            if group in bases:
                row["recall" if bases[group] else "rate_given_base_wrong"] = row["accuracy"]
    return rows


class RelativeScorer(MindsBlanks):
    """A group's statistics stand with its first relative question, so their n counts groups."""

    metrics = tuple(Metric.mean(name, meaning=text) for name, text in _NAMES.items())
    count_names = ("groups", "groups_all_correct", *_CELLS.values(), "incomplete_groups")

    def __init__(self, credit_blanks: bool = False):
        self.credit_blanks = credit_blanks
        self._matcher = replace(SCANREQA, credit_blanks=credit_blanks)

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        return _statistics(items, predictions, self._matcher.refined)

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        tally = Counter(pair for row in rows for pair in row.items() if pair[0] in _NAMES)
        groups = tally["accuracy", 0] + tally["accuracy", 1]
        return {
            "groups": groups,
            "groups_all_correct": tally["accuracy", 1],
            **{name: tally[cell] for cell, name in _CELLS.items()},
            "incomplete_groups": len({item.group for item in items}) - groups,
        }

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        counts, warnings = self.counts(items, rows), []
        if cut := counts["incomplete_groups"]:
            warnings.append(
                f"Groups without all their questions are left out of accuracy and recall: {cut:,}."
            )
        if baseless := counts["groups"] - sum(counts[name] for name in _CELLS.values()):
            warnings.append(
                f"{baseless:,} of {counts['groups']:,} groups have no answer to their ScanQA question and "
                "are left out of recall. Offline, give the ScanQA and the relative predictions together."
            )
        return warnings


class GuardedRelativeScorer(Scorer):
    metrics = (
        Metric.mean(
            "accuracy_guarded",
            meaning="accuracy by our guarded match: parts of words, rival answers and lists are wrong.",
        ),
    )

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        rows = _statistics(items, predictions, is_guarded_match)
        return [{"accuracy_guarded": row["accuracy"]} if "accuracy" in row else {} for row in rows]


class WithoutBases(Scorer):
    """Another scorer, over the relative questions alone, as upstream applies it."""

    def __init__(self, scorer: Scorer):
        self.scorer = scorer
        self.metrics = scorer.metrics
        self.count_names = scorer.count_names
        self.standalone = scorer.standalone

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        relative = _relative(items, items)
        rows = iter(self.scorer.statistics(relative, _relative(items, predictions)) if relative else ())
        return [{} if is_base(item) else next(rows) for item in items]

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return self.scorer.counts(_relative(items, items), _relative(items, rows))

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        relative = _relative(items, items)
        return self.scorer.warnings(relative, _relative(items, rows)) if relative else []

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterable[Reason]:
        return () if is_base(item) else self.scorer.explain(item, prediction, statistics)

    def signature(self) -> dict[str, str]:
        return self.scorer.signature()

    def signature_before(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        return self.scorer.signature_before(predictions)

    def check(self) -> None:
        self.scorer.check()


def _relative(items: Sequence[Item], values: Sequence[_Value]) -> list[_Value]:
    return [value for item, value in zip(items, values, strict=True) if not is_base(item)]


class AbsoluteScorer(ItemScorer):
    """The answer is the first reference, in either case. Nothing is trimmed, so ``B.`` is wrong."""

    metrics = (
        Metric.mean("accuracy", meaning="The share of answers that are the right letter, in either case."),
    )
    count_names = ("correct",)

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        is_right = prediction.ok and prediction.answer.lower() == item.references[0].lower()
        is_off = prediction.ok and not is_right and len(prediction.answer) > 1
        return {"accuracy": int(is_right)} | ({"off_format": 1} if is_off else {})

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        if len(prediction.answer) > 1 and not statistics.get("accuracy"):
            text = "Nothing is trimmed, so only a bare letter counts."
            yield Reason(["accuracy"], "not a bare letter", text)

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {"correct": sum(row["accuracy"] for row in rows)}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        if not (count := sum("off_format" in row for row in rows)):
            return []
        problem = f"{count:,} of {len(rows):,} replies are not a bare letter, and count as wrong."
        return [f"{problem} --extract answer reads a choice from its coordinates too."]
