"""The little English that scorers share with the readers of replies, whose patterns are slow to compile."""

from __future__ import annotations

import re

LETTERS = "ABCDEFGHIJ"  # of a question's choices
VERBS = (
    "is|are|was|were|be|has|have|does|do|would|should|must|can|could|may|might|seems?|appears?|fits?"
    "|match(?:es)?|stands?|sits?|lies|rests?|hangs?|touch(?:es)?|faces|satisf(?:y|ies)|meets?"
)
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
BARE_WORDS = 4  # the most in an answer that stands alone
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")  # about three characters to a word
_VERB = re.compile(rf"\b(?:{VERBS})\b(?<!trash can)")


def is_sentence(text: str) -> bool:
    length = word_count(text)
    return length > 2 * BARE_WORDS or (length >= BARE_WORDS and bool(_VERB.search(text)))


def word_count(text: str) -> float:
    return len(text.split()) + (0 if text.isascii() else len(_UNSPACED.findall(text)) / 3)


def without_own_letter(letter: str, choice: str) -> str:
    """A choice's text without its own label, such as "B. " or "(B) "."""
    return re.sub(rf"^\(?{letter}[.):] ", "", choice)
