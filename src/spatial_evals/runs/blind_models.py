"""Models that see no scene, and are fitted on another split."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import MissingDataError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Item

_WORDS = 3  # the longest opening that is looked up
_MIN_QUESTIONS = 3  # a rarer opening backs off to a shorter one
# The classifier's weights are a table of terms by answers, so these two bound its memory.
_MAX_ANSWERS = 300
_MAX_TERMS = 10_000  # of the questions, and again of the situations
_SITUATION_WEIGHT = 0.5
_PENALTY = 0.3  # LinearSVC's C, from cross-validation over the scenes of SQA3D val


def _opening(question: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[\w']+", question.lower())[:_WORDS])


class Prior:
    """The commonest answer to the questions that start with the same words."""

    def __init__(self, items: Iterable[Item]):
        votes: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        questions: Counter[tuple[str, ...]] = Counter()
        for item in items:
            words = _opening(item.question.text)
            answers = {answer.strip() for answer in item.references} - {""}
            for length in range(len(words) + 1) if answers else ():
                votes[words[:length]].update(answers)
                questions[words[:length]] += 1
        if not votes:
            raise OptionError("A text prior needs questions with answers in words, and this split has none.")
        # Ties go by the alphabet, so the order of the items does not matter.
        self._answers = {
            words: min(counts, key=lambda answer: (-counts[answer], answer))
            for words, counts in votes.items()
            if not words or questions[words] >= _MIN_QUESTIONS
        }

    def answer(self, question: str) -> str:
        words = _opening(question)
        while words not in self._answers:
            words = words[:-1]
        return self._answers[words]


def fitting_items(benchmark: str, split: str | None, **options: Any) -> tuple[Item, ...]:
    """A split's items, read without its scenes. The options are ``data_dir`` and ``seed``."""
    evaluation = Evaluation(benchmark, split=split, context=EXTERNAL, **options)
    if not evaluation.has_answers:
        usable = ", ".join(name for name, other in evaluation.entry.splits.items() if other.answers)
        raise OptionError(f"{benchmark} {split} has no answers to fit a prior on. Choose from: {usable}.")
    return evaluation.benchmark.items


def items_like(evaluation: Evaluation, split: str) -> tuple[Item, ...]:
    """Another split of the evaluation's benchmark, from the same data folder and seed."""
    settings = evaluation.settings
    return fitting_items(evaluation.entry.name, split, data_dir=settings.data_dir, seed=settings.seed)


def candidate_splits(evaluation: Evaluation) -> list[str]:
    """The other splits that are answered in words, train first."""
    entry = evaluation.entry
    if entry.extractor not in ("phrase", "letter"):
        return []
    others = [
        name for name, split in entry.splits.items() if split.answers and name != evaluation.settings.split
    ]
    return sorted(others, key=lambda name: (name != "train", name != "val"))


def other_split(evaluation: Evaluation) -> str | None:
    """A split to fit on that is already on disk and shares no item."""
    for split in candidate_splits(evaluation):
        try:
            with without_downloads():
                items = items_like(evaluation, split)
        except MissingDataError:
            continue
        if any(item.references for item in items) and not _overlaps(evaluation, items):
            return split
    return None


def _overlaps(evaluation: Evaluation, items: Iterable[Item]) -> bool:
    # Not by id alone: some benchmarks number each split from the start.
    own = {(item.id, item.scene_id, item.question.text) for item in evaluation.benchmark.items}
    return any((item.id, item.scene_id, item.question.text) in own for item in items)


def _terms(text: str) -> list[str]:
    words = re.findall(r"\w+", text.lower())
    return words + [" ".join(pair) for pair in pairwise(words)]


def _commonest(values: Iterable[str], limit: int) -> list[str]:
    """Those that recur. Ties go by the alphabet; scikit-learn's own cut differs between processors."""
    counts = Counter(values)
    recurring = (value for value, count in counts.items() if count > 1)
    return sorted(recurring, key=lambda value: (-counts[value], value))[:limit]


def _fitted_tfidf(texts: Sequence[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    terms = _commonest((term for text in texts for term in set(_terms(text))), _MAX_TERMS)
    # The vocabulary may not be empty, as it would be for a benchmark without situations.
    return TfidfVectorizer(analyzer=_terms, vocabulary=terms or [""], sublinear_tf=True).fit(texts)


class Classifier:
    """A linear model on the words and word pairs of a question and its situation."""

    def __init__(self, items: Iterable[Item]):
        from sklearn.svm import LinearSVC

        examples = sorted(  # so that the items' order has no effect
            (item.question.situation, item.question.text, answer)
            for item in items
            for answer in {reference.strip() for reference in item.references} - {""}
        )
        known = set(_commonest((answer for *_, answer in examples), _MAX_ANSWERS))
        if len(known) < 2:
            raise OptionError(
                "A blind classifier needs two answers in words that each occur twice, and this split has "
                "fewer. Fit it on a larger split, or use spatial/prior."
            )
        situations, questions, answers = zip(*(row for row in examples if row[2] in known), strict=True)
        self._situations, self._questions = _fitted_tfidf(situations), _fitted_tfidf(questions)
        self._model = LinearSVC(C=_PENALTY, dual=True, tol=0.1, random_state=0)
        self._model.fit(self._features(situations, questions), answers)

    def _features(self, situations: Sequence[str], questions: Sequence[str]) -> Any:
        from scipy.sparse import hstack

        weighted = _SITUATION_WEIGHT * self._situations.transform(situations)
        return hstack([self._questions.transform(questions), weighted], format="csr")

    def answers(self, situations: Sequence[str], questions: Sequence[str]) -> list[str]:
        """One answer for each situation with its question."""
        return self._model.predict(self._features(situations, questions)).tolist() if questions else []
