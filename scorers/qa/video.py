"""VSI-Bench's and ReVSI's scores: a letter for a choice, mean relative accuracy for a number.

Items are averaged within each question type, a group is the mean of its types, and ``overall_acc`` is
the mean of the groups. A group without items is undefined and stays out of it. ``box_types_acc`` is the mean
of the groups that objects' boxes can answer. A run of just those has no ``overall_acc``, whoever asked them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.answers.kinds.numbers import first_number
from spatial_evals.scorers.blanks import MindsBlanks
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Statistics, Totals, mean_of_defined

# 1 - linspace(0.5, 0.95, 10), spelled out: the last digits decide an error of exactly 20% or 45%.
NUMPY_TOLERANCES = (
    *(0.5, 0.44999999999999996, 0.4, 0.35, 0.30000000000000004, 0.25),
    *(0.19999999999999996, 0.15000000000000002, 0.10000000000000009, 0.050000000000000044),
)
TORCH_TOLERANCES = (*NUMPY_TOLERANCES[:6], 0.20000000000000007, *NUMPY_TOLERANCES[7:])
NUMERIC_GROUPS = ("object_counting", "object_abs_distance", "object_size_estimation", "room_size_estimation")
BOX_GROUPS = (*NUMERIC_GROUPS[:3], "object_rel_distance", "object_rel_direction")
OVERALL, BOX_TYPES = "overall_acc", "box_types_acc"

_ANSWER = r"(?:[B-Hb-h]|A|-?\d+(?:\.\d+)?)(?![\w'-]|,\d{3}\b)"
_BETWEEN = r"(?:[\s,;|/)]|\.(?!\d))+(?:(?:or|and) )?\(?"
_SMALL = "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten)"
_LIST = re.compile(
    rf"(a|{_ANSWER}){_BETWEEN}(?!\1\b(?!\.\d)){_ANSWER}"
    rf"|(?i:{_SMALL}{_BETWEEN}{_SMALL}\b)|A[.)] .*\bB[.)] .*\bC[.)] ",
    re.S,
)
_BARE = re.compile(rf"(?:(?:{_ANSWER}|{_SMALL}\b)(?:{_BETWEEN}|$))+")


def is_list(prediction: Prediction) -> bool:
    """Whether it opens with several answers, as "A B C D" does. Upstream's rules would take the first."""
    reply = prediction.reply
    if isinstance(reply, list | tuple) and len(reply) > 1:
        return True
    # Out of "A 2", a letter is read for one question and a number for the next.
    is_bare = isinstance(reply, str) and len(reply) < 300 and _BARE.fullmatch(reply.strip())
    return bool(_LIST.match((reply if is_bare else prediction.answer or "").strip()[:300]))


def first_word(reply: str) -> str:
    """Up to the first space, without final full stops. A line break does not end the word."""
    return untrimmed_first_word(reply.strip())


def untrimmed_first_word(reply: str) -> str:
    """lmms-eval's rule for VSI-Bench: a leading space leaves no word."""
    return reply.partition(" ")[0].rstrip(".").strip()


def first_word_number(reply: str) -> float | None:
    try:
        return float(first_word(reply))
    except ValueError:
        return None


def relative_accuracy(number: float, truth: float, tolerances: Sequence[float] = NUMPY_TOLERANCES) -> float:
    """The share of tolerances that the relative error does not exceed. A truth of 0 scores 0."""
    error = abs(number - truth) / truth if truth else math.inf
    return sum(error <= tolerance for tolerance in tolerances) / len(tolerances)


@dataclass(frozen=True, slots=True)
class Rules:
    letter: Callable[[str], str] = first_word
    number: Callable[[str], float | None] = first_word_number
    tolerances: Sequence[float] = NUMPY_TOLERANCES
    needs_every_type: bool = False  # a group that lacks one of its types is undefined


AUTHORS = Rules()
TORCHMETRICS_EXT = Rules(tolerances=TORCH_TOLERANCES, needs_every_type=True)
LMMS_EVAL_VSIBENCH = Rules(letter=untrimmed_first_word, number=first_number)


_BOX_TYPES_MEANING = (
    "The mean of the five groups that objects' boxes can answer: counts, sizes, directions and both kinds of "
    "distance. It is not the benchmark's overall score."
)


def _meaning(group: str) -> str:
    questions = f"the {group.replace('_', ' ')} questions"
    if group in NUMERIC_GROUPS:
        return f"Mean relative accuracy on {questions}: the share of ten tolerances, 5% to 50%, that are met."
    return f"The share of right letters on {questions}. Each of their types counts alike."


class VideoQAScorer(MindsBlanks, ItemScorer):
    """``groups`` maps each reported group to its question types. An item's type is its ``type`` tag.

    ``means`` names the means of groups to report.
    """

    count_names = ("off_format",)

    def __init__(
        self,
        groups: Mapping[str, Sequence[str]],
        rules: Rules,
        credit_blanks: bool = False,
        means: Sequence[str] = (OVERALL,),
    ):
        self.credit_blanks = credit_blanks
        self.groups = groups
        self.rules = rules
        self._group_of = {kind: group for group, kinds in groups.items() for kind in kinds}
        known = {
            OVERALL: ("score", tuple(groups), "The mean of the groups of questions, each counting alike."),
            BOX_TYPES: (BOX_TYPES, BOX_GROUPS, _BOX_TYPES_MEANING),
        }
        self._means = {name: known[name] for name in means}
        self.metrics = [
            *(
                Metric(name, partial(self._mean, name), statistic, meaning=meaning, reward=_own_score)
                for name, (statistic, _, meaning) in self._means.items()
            ),
            *(
                Metric(f"{group}_acc", partial(self._group, group), f"{group}_acc", meaning=_meaning(group))
                for group in groups
            ),
        ]

    def _means_of(self, group: str) -> dict[str, str]:
        """The means that this group counts in, each with its statistic."""
        return {name: statistic for name, (statistic, members, _) in self._means.items() if group in members}

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        kind, (truth,) = item.tags["type"], item.references
        group = self._group_of[kind]
        reply = prediction.answer if prediction.ok and (self.credit_blanks or not is_list(prediction)) else ""
        if group in NUMERIC_GROUPS:
            number = self.rules.number(reply)
            readable = number is not None
            score = 0.0 if number is None else relative_accuracy(number, float(truth), self.rules.tolerances)
        else:
            word = self.rules.letter(reply)
            readable = len(word) == 1 and word.isalpha()
            score = float(word.lower() == truth.lower())
        names = ("score", *self._means_of(group).values(), f"{group}_acc", kind)
        return dict.fromkeys(names, score) | {"off_format": int(prediction.ok and not readable)}

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Sequence[Statistics]:
        rows = super().statistics(items, predictions)
        pairs = zip(items, predictions, strict=True)
        if self._has_no_overall({self._group_of[i.tags["type"]] for i, p in pairs if p.status != "missing"}):
            return [{name: value for name, value in row.items() if name != "score"} for row in rows]
        return rows

    def _has_no_overall(self, groups: set[str]) -> bool:
        """Whether these are just the groups of a run on boxes, which a file shows in no other way."""
        return self._means.keys() == {OVERALL, BOX_TYPES} and groups == set(BOX_GROUPS)

    def is_doubtful(self, prediction: Prediction) -> bool:
        return is_list(prediction)

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        group = self._group_of[item.tags["type"]]
        metrics = (*self._means_of(group), f"{group}_acc")
        if statistics.get("off_format"):
            text = "There is no single letter or number where this protocol looks for one, so it is wrong."
            yield Reason(metrics, "off format", text)
        elif group in NUMERIC_GROUPS and statistics.get(f"{group}_acc", 1) < 1:
            number, truth = self.rules.number(prediction.answer), float(item.references[0])
            if number is not None and truth:
                error = abs(number / truth - 1)
                text = f"{number:g} is {error:.1%} off. 5% scores 100, and over 50% nothing."
                yield Reason(metrics, "relative error", text)

    def within(
        self, items: Sequence[Item], predictions: Sequence[Prediction], rows: Sequence[Statistics]
    ) -> Sequence[Statistics]:
        kind, *others = {item.tags["type"] for item in items}
        if others:
            return rows
        # A part of one type reports the means alone. The type stands for all those of its group,
        # which would otherwise be undefined under `needs_every_type`.
        group = self._group_of[kind]
        means = [name for name in self._means_of(group).values() if name in rows[0]]
        return [dict.fromkeys((*means, *self.groups[group]), row[kind]) for row in rows]

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {"off_format": sum(row["off_format"] for row in rows)}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        warnings = []
        if count := self.counts(items, rows)["off_format"]:
            warnings.append(
                f"{count:,} of {len(rows):,} replies have no letter or number where this protocol looks "
                "for one, or a list of them, and count as wrong. If they explain or mark their answers, use "
                "--extract answer."
            )
        if rows and "score" not in rows[0]:
            warnings.append(
                f"Only the types that boxes can answer have replies, so there is no {OVERALL}. "
                f"Their mean is {BOX_TYPES}."
            )
        present = {item.tags["type"] for item in items}
        for group, kinds in self.groups.items():
            absent = [kind for kind in kinds if kind not in present]
            if 0 < len(absent) < len(kinds):
                outcome = (
                    f"this protocol leaves all of {group} out of {next(iter(self._means))}"
                    if self.rules.needs_every_type
                    else f"{group}_acc is the mean of its other types"
                )
                warnings.append(f"No item is of the type {' or '.join(absent)}, so {outcome}.")
        return warnings

    def _group(self, group: str, totals: Totals) -> np.ndarray:
        means = np.array([totals.mean(kind) for kind in self.groups[group]])
        return 100 * (means.mean(axis=0) if self.rules.needs_every_type else mean_of_defined(means))

    def _mean(self, name: str, totals: Totals) -> np.ndarray:
        present = {group for group in self.groups if totals.table.column(f"{group}_acc")[1].any()}
        if name == OVERALL and self._has_no_overall(present):  # a whole run, cut down for a comparison
            return np.full(len(totals.weights), np.nan)
        return mean_of_defined(np.array([self._group(group, totals) for group in self._means[name][1]]))


def _own_score(row: Statistics) -> float:
    """Under its group's name, as the overall's statistic depends on the other items."""
    return float(max(value for name, value in row.items() if name.endswith("_acc")))
