"""A result's items as columns: what was asked, what was answered, and what a guess would have earned."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from spatial_evals.analysis.diagnosis.evidence import Rows, are_few, codes
from spatial_evals.analysis.diagnosis.questions import (
    MEASURES,
    Value,
    letter_of,
    measured,
    opposite,
    option_text,
    side_asked,
    skill_of,
    usual_wordings,
    value_of,
)
from spatial_evals.analysis.diagnosis.targets import facts_of
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import ANSWERS
from spatial_evals.records import Item
from spatial_evals.report import ScoredItem
from spatial_evals.scorers.boxes.grounding import Targets
from spatial_evals.scorers.qa.reasons import sentence_statistic

_NO_TARGET = "no target"
_FEW = "With so few scenes, a finding holds for these scenes and may not for others."
_STRATUM = 20  # items; a smaller type or level is pooled with the others of its skill
_SELDOM = 0.01
_LUCKY = 0.5  # the most that a guess earns where a near miss scores, or an empty list can be right


@dataclass(frozen=True, eq=False)
class Cases(Rows):
    lapse: np.ndarray  # why there is no answer to look at, or ""
    skill: np.ndarray
    block: np.ndarray  # rows are compared within it: the scene if those are few
    chance: np.ndarray  # what each of three ways of guessing earns
    slack: np.ndarray  # the most that a guess earns, where that is not known item by item
    kind: np.ndarray  # the reference's, as in Value
    reference: np.ndarray
    spelling: np.ndarray  # of the reference: "behind" and "backward" are one direction, and two answers
    answer: np.ndarray
    is_of_kind: np.ndarray
    numbers: np.ndarray  # the reference and the answer, or NaN
    letters: np.ndarray  # likewise, or ""
    facts: np.ndarray  # of the target
    says_behind: np.ndarray  # the question does

    def mended(self, failed: np.ndarray) -> Cases:
        numbers, letters = (
            np.where(failed[:, None], both[:, :1], both) for both in (self.numbers, self.letters)
        )
        answer = np.where(failed, self.reference, self.answer)
        return replace(super().mended(failed), answer=answer, numbers=numbers, letters=letters)


def cases_of(
    evaluation: Evaluation, items: Sequence[Item], scored: Sequence[ScoredItem], values: Mapping[str, float]
) -> tuple[Cases, list[str]]:
    """With notes on what could not be found out."""
    texts = (option_text(text, item.question.choices) for item in items for text in item.references)
    read = cache(partial(value_of, wordings=usual_wordings(texts)))
    facts, notes = facts_of(evaluation, items)
    skills, references, answers, letters, lapses = [], [], [], [], []
    for at, (item, own) in enumerate(zip(items, scored, strict=True)):
        question, prediction = item.question, own.prediction
        text = prediction.answer if prediction.ok and isinstance(prediction.answer, str) else ""
        answer = read(option_text(text, question.choices))
        reference = _meant([read(option_text(one, question.choices)) for one in item.references], answer)
        by_rules = _skill(item, reference)
        skill = item.skill or item.tags.get("skill") or by_rules
        if {skill, by_rules} & MEASURES and (both := measured(item, text)):
            reference, answer = both
        elif reference.kind == "number" and "counting" not in (skill, by_rules):
            reference = Value(reference.text)
        if question.pose and math.isnan(facts[at].angle):
            facts[at] = facts[at]._replace(angle=side_asked(question.text, reference))
        letter = letter_of(item.references[0]) if item.references else ""
        is_prose = text and item.references and sentence_statistic(item, prediction)
        skills.append(skill)
        references.append(reference)
        answers.append(answer)
        letters.append((letter, letter and letter_of(text)))
        lapses.append(prediction.status if not prediction.ok else "sentence" if is_prose else "")
    score = np.nan_to_num([values.get(item.id, 0) / 100 for item in items]).clip(0, 1)
    lapse = np.array(lapses)
    is_long = lapse == "sentence"
    if score[is_long].sum() > _SELDOM * is_long.sum():  # then this metric reads sentences
        lapse[is_long] = ""
    pools = list(zip(skills, (one.kind for one in references), strict=True))
    types = [(pool, i.tags.get("type"), i.tags.get("level")) for pool, i in zip(pools, items, strict=True)]
    sizes = Counter(types)
    spellings = [option_text("".join(item.references[:1]), item.question.choices).lower() for item in items]
    graded = {pool for pool, value in zip(pools, score, strict=True) if 0 < value < 1}
    is_vague = [pool in graded or pool[1] == "measure" or pool[0] == _NO_TARGET for pool in pools]
    is_small = are_few(own.scene_id for own in scored)
    blocks = [own.scene_id * is_small for own in scored]
    notes += [_FEW] * is_small
    cases = Cases(
        ids=np.array([item.id for item in items], dtype=object),
        scene=codes(own.id if is_small else own.scene_id for own in scored),
        block=codes(blocks),
        score=score,
        lapse=lapse,
        skill=_column(skills),
        stratum=codes(zip((one if sizes[one] >= _STRATUM else one[0] for one in types), blocks, strict=True)),
        chance=_chances(items, pools, spellings),
        slack=_LUCKY * np.array(is_vague),
        kind=np.array([one.kind for one in references]),
        reference=_column([one.text for one in references]),
        spelling=_column(spellings),
        answer=_column([one.text for one in answers]),
        is_of_kind=np.array([a.kind == r.kind != "" for r, a in zip(references, answers, strict=True)]),
        numbers=np.array([(r.number, a.number) for r, a in zip(references, answers, strict=True)]),
        letters=np.array(letters),
        facts=np.array(facts),
        says_behind=np.array(["behind" in item.question.text.lower() for item in items]),
    )
    return cases, notes


def _column(texts: Sequence[str]) -> np.ndarray:
    """One long reply must not widen the whole column."""
    return np.array([text[:60] for text in texts])


def _meant(references: Sequence[Value], answer: Value) -> Value:
    """Of people's several answers, the one that the model gave or mirrored. The kind never depends on it."""
    main = next((one for one in references if one.kind), references[0]) if references else Value()
    alike = [one for one in references if one.kind == main.kind]
    texts = (answer.text, opposite(answer.text, "left", "right")) if alike[1:] else ()
    return next((one for text in texts for one in alike if one.text == text), main)


def _skill(item: Item, reference: Value) -> str:
    if isinstance(item.truth, Targets) and len(item.truth.boxes) != 1:
        return "several targets" if item.truth.boxes else _NO_TARGET
    return skill_of(item.question.text, reference if item.references else None)


def _chances(items: Sequence[Item], pools: Sequence[tuple[str, str]], spellings: Sequence[str]) -> np.ndarray:
    """A guess is never right, or is any option, or is each answer as often as it is right in the pool."""
    sizes, times = Counter(pools), Counter(zip(pools, spellings, strict=True))
    rivals = Counter(pool for pool, _ in times)
    chances = np.zeros((len(items), 3))
    for at, (item, pool, spelling) in enumerate(zip(items, pools, spellings, strict=True)):
        if item.references:
            options = len(item.question.choices or item.question.details.get(ANSWERS, ())) or math.inf
            chances[at, 1:] = 1 / min(options, rivals[pool]), times[pool, spelling] / sizes[pool]
    return chances
