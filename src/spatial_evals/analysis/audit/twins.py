"""The third and fourth rungs, which rest on twins alone: a model's skills, and whether they are stable.

A coin decided which twin of each pair comes first. So replies that do not depend on the moved object's place
have either lift equally often, whatever else they depend on, and exchanging twins is an exact test.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from spatial_evals.analysis.audit.roles import TWINS, has_copyable_words, input_of
from spatial_evals.analysis.audit.rungs import GEOMETRY, STABILITY, Evidence, Rung, Status, span
from spatial_evals.analysis.audit.runs import FEWEST_ITEMS, LOST, Gain, Pair, answered, lift_of, too_many_lost
from spatial_evals.errors import in_words
from spatial_evals.options import EXTERNAL
from spatial_evals.report import Report
from spatial_evals.runs.suites import grouped
from spatial_evals.scorers.differences import ALPHA, Difference, least_p_value
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, estimate

_MISSABLE, _MISSABLE_IN_A_SKILL = 25.0, 50.0  # "not shown" needs an interval that ends below this lift
_FEWEST_PAIRS = 24  # to say that no skill is shown
_POWER = 0.8
_LEAST_RIGHT = 0.02  # a model with fewer right does not give answers of the form that is asked for
_MOST_CHANGED = 10.0  # per cent of answers
_CHANGED = Metric.mean("changed")
_COPYABLE = (
    "The twins' graph stated relations or directions, so copying words can give a lift. "
    "Ask them without relations and viewer=relative."
)


@dataclass(frozen=True, slots=True)
class SkillLift(Difference):
    verdict: bool | None = None
    """Whether the skill was shown. None if its pairs were too few, or its replies no measure of it."""


def _lift_on(pairs: Sequence[Pair]) -> Gain:
    return lift_of([pair[0].statistics["lift"] for pair in pairs], [pair[0].id for pair in pairs])


@dataclass(frozen=True)
class Twins:
    """A model's run on twins: pairs of scenes that differ only in where one object is.

    A pair's lift is 1 if both answers fit the twin shown, and -1 if both fit only the other.
    """

    report: Report

    @cached_property
    def pairs(self) -> list[Pair]:
        """Those to which the model replied twice. A pair's statistics stand with its first item."""
        replied = (item for item in self.report.items if item.prediction.status not in LOST)
        groups = grouped(replied, lambda item: item.group)
        return [(own[0], own[1]) for own in groups if len(own) == 2 and "lift" in own[0].statistics]

    @cached_property
    def _by_skill(self) -> dict[str, list[Pair]]:
        found: dict[str, list[Pair]] = {name.removeprefix("level_"): [] for name in self.report.metrics}
        for pair in self.pairs:
            found[pair[0].tags["skill"]].append(pair)
        return {skill: pairs for skill, pairs in found.items() if pairs}

    @cached_property
    def pooled(self) -> Gain:
        return _lift_on(self.pairs)

    @cached_property
    def _lifts(self) -> dict[str, Gain]:
        return {skill: _lift_on(pairs) for skill, pairs in self._by_skill.items()}

    @cached_property
    def datasets(self) -> dict[str, Difference]:
        """The lift in each data set's scenes, where a source has several. It decides nothing."""
        groups = grouped(self.pairs, lambda pair: pair[0].tags.get("dataset"))
        by_name = {name: pairs for pairs in groups if (name := pairs[0][0].tags.get("dataset"))}
        return {name: _lift_on(by_name[name]).difference for name in sorted(by_name)}

    @property
    def _alpha(self) -> float:
        """The significance level, divided among the tests: one for each skill, and one for all together."""
        return ALPHA / (len(self._lifts) + (len(self._lifts) != 1))

    @cached_property
    def skills(self) -> dict[str, SkillLift]:
        return {
            name: SkillLift(**asdict(g.difference), verdict=self._verdict(name))
            for name, g in self._lifts.items()
        }

    def _shows(self, lift: Gain) -> bool:
        return lift.better(self._alpha) and not has_copyable_words(self.report)

    def _verdict(self, skill: str) -> bool | None:
        lift, items = self._lifts[skill], [item for pair in self._by_skill[skill] for item in pair]
        if self._shows(lift):
            return True
        is_read = 2 * sum(item.prediction.ok for item in items) >= len(items)
        is_absent = lift.rules_out(_MISSABLE_IN_A_SKILL, self._alpha, 0) and not lift.worse(self._alpha)
        return False if is_read and is_absent and not self._unmeasured else None

    @cached_property
    def _unmeasured(self) -> str | None:
        """Why the absence of a lift would not show the absence of a skill."""
        if has_copyable_words(self.report):
            return _COPYABLE
        if lost := too_many_lost(self.report, TWINS, must_answer=True):
            return lost
        items = self.report.items
        if sum(item.statistics["accuracy"] for item in items) < int(_LEAST_RIGHT * len(items)):
            return "Almost no reply is among the answers that the questions offer. Read some of them."
        return None

    def _findable(self, skills: Sequence[str]) -> int | None:
        """The least lift that each of these skills' tests would find four times in five."""
        from scipy.stats import binom  # slow to load

        pairs = min(self.skills[name].n for name in skills)
        if least_p_value(pairs) >= self._alpha:
            return None
        lifts, fewest = np.arange(101) / 100, 1 - math.log2(self._alpha)
        if_reversed = binom.sf(binom.isf(self._alpha / 2, pairs, 0.5), pairs, (1 + lifts) / 2)
        if_tied = binom.sf(fewest, pairs, lifts)
        return int(np.argmax(np.minimum(if_reversed, if_tied) >= _POWER))

    def geometry_rung(self) -> Rung:
        evidence = [Evidence.of("twin lift", self.pooled.difference)]
        evidence += [Evidence.of(name, lift.difference) for name, lift in self._lifts.items()]
        evidence += [Evidence.of(f"in {name}", lift) for name, lift in self.datasets.items()]
        reversed_ = [name for name, lift in self._lifts.items() if lift.worse(self._alpha)]
        wrong_way = ""
        if reversed_ or self.pooled.worse(self._alpha):
            wrong_way = f"On {in_words(reversed_) or 'the whole'} it follows the scene the wrong way round."
            wrong_way += " Check the handedness of its coordinates."
        status, claim = self._claim()
        if status != "passed" and (fault := wrong_way or self._unmeasured):
            return Rung(GEOMETRY, "withheld", f"There is no verdict on geometry. {fault}", evidence)
        sentences = [claim, wrong_way, *self._not_shown(reversed_), self._overall()]
        return Rung(GEOMETRY, status, " ".join(filter(None, sentences)), evidence)

    def _claim(self) -> tuple[Status, str]:
        skills = self.skills
        shown = [f"{n} {s.value:.0f} ({s.low:.0f} to {s.high:.0f})" for n, s in skills.items() if s.verdict]
        if shown:
            claim = f"The model shows {len(shown)} of {len(skills)} spatial skills"
            return "passed", f"{claim}, with these lifts and 95% intervals: {in_words(shown)}."
        if self._shows(self.pooled):
            return "passed", "The model uses where things are, though no one skill is shown by itself."
        # One skill among eight, however strong, hardly moves the pooled lift.
        is_hinted = any((lift.value or 0) >= _MISSABLE_IN_A_SKILL for lift in skills.values())
        if self.pooled.rules_out(_MISSABLE, self._alpha, _FEWEST_PAIRS) and not is_hinted:
            return "no_evidence", "The model shows no spatial skill."
        return "too_few", "There are too few twins to tell whether it has a spatial skill."

    def _not_shown(self, reversed_: Sequence[str]) -> Iterator[str]:
        if absent := [name for name, lift in self.skills.items() if lift.verdict is False]:
            reach = (
                f"In a single skill, a run of this size would have found a lift of {self._findable(absent)}"
            )
            yield f"It does not show {in_words(absent, 'or')}. {reach}."
        if open_ := [n for n, lift in self.skills.items() if lift.verdict is None and n not in reversed_]:
            least = self._findable(open_)
            reach = f": this run would have found a lift of {least} in readable replies"
            yield f"Skill by skill, there is no verdict on {in_words(open_)}{reach if least else ''}."

    def _overall(self) -> str:
        lift, options, fields = self.pooled.difference, self.report.options, self.report.signature_fields
        if lift.value is None:
            return ""
        source = {"rooms": "generated rooms", "own": "your scenes"}.get(
            fields["source"], f"the scenes of {fields['source']}"
        )
        given = "" if input_of(self.report) == EXTERNAL else f", given as {input_of(self.report)}"
        given += " with the graph" * bool(options.get("graph"))
        found = f"{lift.value:+.1f}{span(self.pooled)}"
        return f"Over {lift.n:,} pairs of twins in {source}{given}, its lift is {found}."

    def stability_rung(self, turned: Report, fault: str | None) -> Rung:
        """Skill by skill, as the answers that a turn cannot touch would dilute those that it does."""
        both = answered(self.report.items, turned.items)
        changed = _changed(both)
        evidence = [Evidence.of("answers that change, %", changed)]
        if fault := fault or too_many_lost(turned, "turned twins") or self._unmeasured:
            return Rung(STABILITY, "withheld", f"There is no verdict on stability. {fault}", evidence)
        by_skill = {
            name: _changed([p for p in both if p[0].tags["skill"] == name]) for name in self._by_skill
        }
        worst = max(by_skill, key=lambda name: by_skill[name].value or 0, default="")
        found = f"none of {changed.n:,} answers to twins changes"
        if changed.value:
            found = f"{changed.value:.0f}% of {changed.n:,} answers to twins change"
            found += f", and {by_skill[worst].value:.0f}% on {worst}"
        is_steady = (
            not changed.value or max(changed.high or math.inf, by_skill[worst].value or 0) <= _MOST_CHANGED
        )
        if any((share.low or 0) > _MOST_CHANGED for share in (changed, *by_skill.values())):
            found += ". It relies on the coordinate axes, or its replies vary by chance"
            return Rung(STABILITY, "failed", f"It is not stable when the world turns: {found}.", evidence)
        if is_steady and changed.n >= FEWEST_ITEMS:
            return Rung(STABILITY, "passed", f"It is stable when the world turns: {found}.", evidence)
        return Rung(STABILITY, "too_few", f"It takes more twins to judge stability: {found}.", evidence)


def _changed(both: Sequence[Pair]) -> Estimate:
    rows = [{"changed": int(one.prediction.answer != other.prediction.answer)} for one, other in both]
    return estimate([_CHANGED], rows, [str(one.group) for one, _ in both])["changed"]
