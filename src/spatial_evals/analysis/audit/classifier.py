"""A blind classifier: a linear model on the TF-IDF of a question's and its situation's words and pairs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from spatial_evals.errors import OptionError
from spatial_evals.records import Item

# The weights are a table of terms by answers, so these two bound the memory, whatever the split's size.
_MAX_ANSWERS = 300
_MAX_TERMS = 10_000  # of the questions, and again of the situations
_SITUATION_WEIGHT = 0.5
_PENALTY = 0.3  # LinearSVC's C, from cross-validation over the scenes of SQA3D val


def _terms(text: str) -> list[str]:
    words = re.findall(r"\w+", text.lower())
    return words + [" ".join(pair) for pair in pairwise(words)]


def _commonest(values: Iterable[str], limit: int) -> list[str]:
    """Those that recur. Ties go by the alphabet; scikit-learn's own cut differs between processors."""
    counts = Counter(values)
    recurring = (value for value, count in counts.items() if count > 1)
    return sorted(recurring, key=lambda value: (-counts[value], value))[:limit]


class _Weighting:
    """The TF-IDF of one kind of text."""

    def __init__(self, texts: Sequence[str]):
        from sklearn.feature_extraction.text import TfidfVectorizer

        terms = _commonest((term for text in texts for term in set(_terms(text))), _MAX_TERMS)
        # The vocabulary may not be empty, as it would be for a benchmark without situations.
        tfidf = TfidfVectorizer(analyzer=_terms, vocabulary=terms or [""], sublinear_tf=True)
        self.transform = tfidf.fit(texts).transform


class Classifier:
    """Answers from the wording alone. The same items give the same answers, in whatever order they come."""

    def __init__(self, items: Iterable[Item]):
        from sklearn.svm import LinearSVC

        examples = sorted(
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
        self._situations, self._questions = _Weighting(situations), _Weighting(questions)
        self._model = LinearSVC(C=_PENALTY, dual=True, tol=0.1, random_state=0)
        self._model.fit(self._features(situations, questions), answers)

    def _features(self, situations: Sequence[str], questions: Sequence[str]) -> Any:
        from scipy.sparse import hstack

        weighted = _SITUATION_WEIGHT * self._situations.transform(situations)
        return hstack([self._questions.transform(questions), weighted], format="csr")

    def answers(self, situations: Sequence[str], questions: Sequence[str]) -> list[str]:
        """One answer for each situation with its question."""
        return self._model.predict(self._features(situations, questions)).tolist() if questions else []
