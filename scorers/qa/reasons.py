"""Why a match came out as it did, where the answer and the references alone would not tell a reader."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.answers.marks import after_firm_mark
from spatial_evals.scorers.answers.words import is_sentence, word_count
from spatial_evals.scorers.metric import Reason, Statistics
from spatial_evals.scorers.qa.normalising import normalise_leo
from spatial_evals.scorers.qa.unicode_words import normalise_unicode

_BOTH = ("em", "em_refined")
_LONGEST_QUOTE = 60

BEST_OF_LIST = Reason(
    _BOTH, "best of a list", "This protocol's refined match tries every answer of a list, not only the first."
)
BLANK = Reason(_BOTH, "blank", "The protocol's cleaning leaves no letter or digit of the answer.")
NOT_ONE_LETTER = Reason(_BOTH, "not one letter", "The question asks for a letter, and only that is right.")


def _quoted(text: str) -> str:
    return f"“{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”"


def reads_alike(answer: str, references: Sequence[str]) -> bool:
    """Whether a reader would take the answer for one of the references."""
    return normalise_unicode(answer) in map(normalise_unicode, references)


def cleaned_alike(cleaned: str) -> Reason:
    text = f"The protocol cleans texts before it compares them, and makes both {_quoted(cleaned)}."
    return Reason(_BOTH, "equal after cleaning", text)


def first_hit_rule(hit: str) -> Reason:
    text = (
        "The answer equals a reference, but this protocol stops at the first reference that overlaps it, "
        f"{_quoted(hit)}, and that one is not equal. em_refined accepts it."
    )
    return Reason(("em",), "first-hit rule", text)


def spelling(is_refined: bool) -> Reason:
    text = (
        "The answer differs from a reference only in case, punctuation, spaces, articles or how a number "
        "is written, and this protocol minds that difference."
    )
    return Reason(("em",) if is_refined else _BOTH, "spelling", text)


def overlap(hit: str) -> Iterator[Reason]:
    fact = f"The answer is not equal to {_quoted(hit)}, but one contains the other"
    yield Reason(("em",), "overlap only", f"{fact}. That is enough for em_refined, not for em.")
    yield Reason(("em_refined",), "overlap only", f"{fact}, which is enough for em_refined.")


def sentence(*metrics: str) -> Reason:
    return Reason(metrics, "a sentence", "The answer is a sentence, which exact match never accepts.")


def loophole(answer: str, references: Sequence[str], longest: int) -> Reason:
    """For an answer that ``em_refined`` accepts and ``em_guarded`` does not."""
    own, *others = (set(normalise_leo(text).replace(",", " ").split()) for text in (answer, *references))
    if not own:
        cause = "the answer is blank once it is cleaned, and a blank overlaps everything"
    elif len(answer) > longest:
        cause = f"the answer has over {longest:,} characters"
    elif all(map(own.isdisjoint, others)):
        cause = "the answer shares only part of a word with a reference"
    else:
        cause = (
            "the answer does not commit to a reference in whole words. It may name a rival, be a list, "
            "negate it or only repeat the question"
        )
    text = f"em_refined accepts this and em_guarded does not: {cause}."
    return Reason(("em_refined", "em_guarded"), "loophole", text)


# Noticing a model that answers in sentences, whose exact match says little about what it knows.

_WARNING_SHARE = 0.1


def _says_more_than(answer: str, references: Sequence[str]) -> bool:
    """Whether an answer is a sentence, or still has its marks, where the references are shorter."""
    start = answer[:1000]
    is_long = is_sentence(start) and word_count(start) > max(map(word_count, references), default=0) + 1
    return is_long or "</" in start or (":" in start and after_firm_mark(start) is not None)


def sentence_statistic(item: Item, prediction: Prediction) -> Statistics:
    """What to add to the statistics of an answer that is no exact match."""
    return {"sentence": 1} if prediction.ok and _says_more_than(prediction.answer, item.references) else {}


def many_sentences(rows: Sequence[Statistics]) -> int:
    """How many answers are sentences, if more than a tenth are, or else 0."""
    count = sum("sentence" in row for row in rows)
    return count if count > _WARNING_SHARE * len(rows) else 0


def sentence_warnings(rows: Sequence[Statistics]) -> list[str]:
    if not (count := many_sentences(rows)):
        return []
    scores = "report em_guarded" if "em_guarded" in rows[0] else "add the judge"
    return [
        f"{count:,} of {len(rows):,} answers are sentences, which exact match cannot accept even when they "
        f'are right. Ask the model for a short answer or a last line "Answer: ...", or {scores}, which '
        "reads sentences. Answers in a plain file are shortened only with --extract answer."
    ]
