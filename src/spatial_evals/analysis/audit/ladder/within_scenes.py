"""The mirror test's p-value where the scenes are too few to be compared with one another.

In one scene, do the answers follow the true side from item to item? Their number of lefts is held fixed, so
a leaning that a whole scene shares counts for nothing. A model that guesses from the words, or recalls the
true scene, can do well in one world, and so it must do well in both.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from spatial_evals.records import Question


class WithinScenes:
    """An exact test that deals the answers out anew among the items of each scene."""

    def __init__(self, questions: Sequence[Question], is_left: Sequence[bool]):
        self._is_left = np.array(is_left, bool)
        # A question that is asked twice from one place is one piece of evidence.
        once = {(*_words(q), q.pose): at for at, q in enumerate(questions)}.values()
        # The same words may well get the same answer, so they are dealt among themselves.
        asked, strata = Counter(_words(questions[at]) for at in once), defaultdict(list)
        for at in once:
            words = _words(questions[at])
            strata[words if asked[words] > 1 else words[:1]].append(at)
        self._strata = [np.array(members) for members in strata.values()]

    def p_value(self, *worlds: np.ndarray) -> float:
        """The worst of the worlds. In each, an item is 1 if its answer fits, -1 if it misfits, or else 0."""
        return max(map(self._chance_of_as_many, worlds))

    @property
    def least_p_value(self) -> float:
        return self.p_value(np.ones(len(self._is_left)))

    def _chance_of_as_many(self, fits: np.ndarray) -> float:
        chances, hits = np.ones(1), 0
        for members in self._strata:
            sided = members[fits[members] != 0]
            is_left = self._is_left[sided]
            says_left = is_left == (fits[sided] > 0)
            hits += int((is_left & says_left).sum())
            chances = np.convolve(chances, _overlaps(len(sided), int(is_left.sum()), int(says_left.sum())))
        return min(1.0, float(chances[hits:].sum()))


def _words(question: Question) -> tuple[str, ...]:
    return question.scene_id, question.situation, question.text, *question.choices


def _overlaps(total: int, first: int, second: int) -> np.ndarray:
    """The hypergeometric chance that random subsets of these sizes share 0, 1, 2, ... members."""
    from scipy.special import gammaln  # scipy.stats takes a second to import

    shared = np.arange(min(first, second) + 1)
    cells = np.array([shared, first - shared, second - shared, total - first - second + shared])
    logs = -gammaln(cells + 1).sum(axis=0)  # infinite where a cell would be negative
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())
