"""What upstream's scorers credit although it answers nothing, and the signature's field for that.

A reply that cleaning empties is wrong here, and so are several letters or numbers given for one. The
option ``credit_blanks`` copies upstream instead.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.answers.words import LETTERS
from spatial_evals.scorers.memo import memoised
from spatial_evals.scorers.metric import Scorer

_WORD = re.compile(r"[^\W_]")
_LETTERS = frozenset(LETTERS)
# An answer without a word that upstream keeps, or with an option's letter among other things.
_DOUBTFUL = re.compile(r"\A[^a-zA-Z0-9]*\Z|\b[B-H]\b\W+\w|\w\W+\b[B-H]\b")


@memoised
def is_blank(cleaned: str) -> bool:
    return not _WORD.search(cleaned)


def asks_for_a_letter(item: Item) -> bool:
    return _LETTERS.issuperset(item.references) and bool(item.references)


def is_not_one_letter(item: Item, answer: str) -> bool:
    """Whether the item asks for an option's letter and the answer has more than that and punctuation."""
    return asks_for_a_letter(item) and sum(map(str.isalnum, answer)) != 1


class MindsBlanks(Scorer):
    """A scorer whose numbers ``credit_blanks`` changes. With None it does not apply, and is not signed."""

    credit_blanks: bool | None = None

    def signature(self) -> dict[str, str]:
        return self._field(self.credit_blanks)

    def signature_before(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        """Earlier releases always gave the credit, which matters only to a run that could have got any."""
        return self._field(any(prediction.ok and self.is_doubtful(prediction) for prediction in predictions))

    def is_doubtful(self, prediction: Prediction) -> bool:
        """Whether ``credit_blanks`` might change this answer's score, whatever its references."""
        return bool(_DOUBTFUL.search(str(prediction.answer)[:1000]))

    def _field(self, credited: bool | None) -> dict[str, str]:
        return {} if self.credit_blanks is None else {"blanks": "credit_blanks" if credited else "wrong"}
