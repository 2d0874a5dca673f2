"""A result's items as columns: what was asked, what was answered, and what a guess would have earned."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from spatial_evals.analysis.diagnosis.evidence import Rows, codes
from spatial_evals.analysis.diagnosis.questions import (
    MEASURES,
    Value,
    letter_of,
    measured,
    option_text,
    side_asked,
    skill_of,
    value_of,
    usual_wordings,
)
from spatial_evals.analysis.diagnosis.targets import facts_of
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import ANSWERS
from spatial_evals.records import Item
from spatial_evals.report import ScoredItem
from spatial_evals.scorers.answers.words import is_sentence
from spatial_evals.scorers.boxes.grounding import Targets

_LUCKY = 0.5  # the most that a guess earns where a near miss scores, or an empty list can be right


@dataclass(frozen=True, eq=False)
class Cases(Rows):
    lapse: np.ndarray  # why there is no answer to look at, or ""
    skill: np.ndarray
    stratum: np.ndarray  # items are compared only with others of their skill, level and kind of answer
    chance: np.ndarray  # the most that a guess earns
    kind: np.ndarray  # the reference's, as in Value
    reference: np.ndarray
    answer: np.ndarray
    is_of_kind: np.ndarray
    numbers: np.ndarray  # the reference and the answer, or NaN
    letters: np.ndarray  # likewise, or ""
    facts: np.ndarray  # of the target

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
    benchmark = evaluation.benchmark
    texts = (option_text(text, item.question.choices) for item in items for text in item.references)
    read = cache(partial(value_of, wordings=usual_wordings(texts)))
    facts, notes = facts_of(evaluation, items)
    skills, references, answers, letters, lapses = [], [], [], [], []
    for at, (item, own) in enumerate(zip(items, scored, strict=True)):
        question, prediction = item.question, own.prediction
        text = prediction.answer if prediction.ok and isinstance(prediction.answer, str) else ""
        reference = _agreed([read(option_text(one, question.choices)) for one in item.references])
        answer = read(option_text(text, question.choices))
        skill = benchmark.skill(item) or _skill(item, reference)
        if skill in MEASURES and (both := measured(item, text)):
            reference, answer = both
        if question.pose and math.isnan(facts[at].angle):
            facts[at] = facts[at]._replace(angle=side_asked(question.text, reference))
        letter = letter_of(item.references[0]) if item.references else ""
        is_prose = not values[item.id] and is_sentence(text) and not any(map(is_sentence, item.references))
        skills.append(skill)
        references.append(reference)
        answers.append(answer)
        letters.append((letter, letter and letter_of(text)))
        lapses.append(prediction.status if not prediction.ok else "sentence" if is_prose else "")
    score = np.array([values[item.id] / 100 for item in items]).clip(0, 1)
    tags = ((item.tags.get("type"), item.tags.get("level")) for item in items)
    pools = list(zip(skills, (one.kind for one in references), strict=True))
    cases = Cases(
        ids=np.array([item.id for item in items], dtype=object),
        scene=codes(own.scene_id for own in scored),
        score=score,
        lapse=np.array(lapses),
        skill=_column(skills),
        stratum=codes(zip(pools, tags, strict=True)),
        chance=_chances(items, pools, references, score),
        kind=np.array([one.kind for one in references]),
        reference=_column([one.text for one in references]),
        answer=_column([one.text for one in answers]),
        is_of_kind=np.array([a.kind == r.kind != "" for r, a in zip(references, answers, strict=True)]),
        numbers=np.array([(r.number, a.number) for r, a in zip(references, answers, strict=True)]),
        letters=np.array(letters),
        facts=np.array(facts),
    )
    return cases, notes


def _column(texts: Sequence[str]) -> np.ndarray:
    """One long reply must not widen the whole column."""
    return np.array([text[:60] for text in texts])


def _agreed(references: Sequence[Value]) -> Value:
    """The one that has a kind, unless people gave rival answers."""
    known = {one for one in references if one.kind}
    return known.pop() if len(known) == 1 else Value(references[0].text if references else "")


def _skill(item: Item, reference: Value) -> str:
    if isinstance(item.truth, Targets) and len(item.truth.boxes) != 1:
        return "several targets" if item.truth.boxes else "no target"
    return skill_of(item.question.text, reference if item.references else None)


def _chances(
    items: Sequence[Item], pools: Sequence[tuple[str, str]], references: Sequence[Value], score: np.ndarray
) -> np.ndarray:
    """A guesser may pick any option, any answer of the pool, or each as often as it is right there."""
    sizes, times = Counter(pools), Counter(zip(pools, (one.text for one in references), strict=True))
    rivals = Counter(pool for pool, _ in times)
    graded = {pool for pool, value in zip(pools, score, strict=True) if 0 < value < 1}
    chances = []
    for item, pool, reference in zip(items, pools, references, strict=True):
        if item.references:
            options = len(item.question.choices or item.question.details.get(ANSWERS, ())) or math.inf
            chance = max(1 / min(options, rivals[pool]), times[pool, reference.text] / sizes[pool])
        else:
            chance = 0.0 if item.hints.target_ids else _LUCKY
        chances.append(max(chance, _LUCKY * (pool in graded or reference.kind == "measure")))
    return np.array(chances)
