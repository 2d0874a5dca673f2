"""Numbers in English words."""

from __future__ import annotations

from spatial_evals.patterns import lazy

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_TOKEN = lazy(r"(-?\d+(?:\.\d+)?)|[a-z]+")


def first_number(reply: str) -> float | None:
    """lmms-eval's rule for VSI-Bench: the first digits or run of number words, anywhere in the reply."""
    closed, running, started = 0.0, 0.0, False
    for token in _TOKEN.finditer(reply.lower()):
        word = token[0]
        if word in NUMBER_WORDS:
            running += NUMBER_WORDS[word]
        elif word == "hundred":
            running = (running or 1.0) * 100
        elif word == "thousand":
            closed, running = closed + (running or 1) * 1000, 0.0
        elif started and word != "and":
            break
        elif token[1]:
            return float(word)
        else:
            continue
        started = True
    return closed + running if started else None
