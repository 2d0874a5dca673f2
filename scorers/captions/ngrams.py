"""BLEU and CIDEr-D, which compare the n-grams of texts split at whitespace."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, repeat
from operator import mul

import numpy as np

from spatial_evals.scorers.memo import memoised, memoised_by_length

ORDERS = 4
_Counts = dict[str, int]
_Shared = tuple[int, str, int, int]  # an n-gram's order from 0, its text, its clipped count, the reference's


@memoised_by_length
def _ngrams(text: str) -> tuple[_Counts, ...]:
    """The n-gram counts of each order that the text is long enough for."""
    grams = words = text.split()
    orders: list[_Counts] = []
    while grams:
        counts = dict.fromkeys(grams, 1)
        orders.append(counts if len(counts) == len(grams) else Counter(grams))
        if len(orders) in (ORDERS, len(words)):
            break
        grams = list(map(" ".join, zip(grams, words[len(orders) :], strict=False)))
    return tuple(orders)


@memoised
def _overlaps(answer: str, references: tuple[str, ...]) -> list[tuple[str, float, list[_Shared]]]:
    """Each reference that has a word of the answer, with CIDEr's length penalty and the n-grams in both."""
    words = answer.split()
    distinct, overlaps = set(words), []
    for reference in references:
        if not distinct.isdisjoint(others := reference.split()):
            shared = [
                (order, gram, min(ours[gram], count), count)
                for order, ours, theirs in zip(
                    range(ORDERS), _ngrams(answer), _ngrams(reference), strict=False
                )
                for gram, count in theirs.items()
                if gram in ours
            ]
            # Upstream's lengths count bigrams, which gives the same difference unless a text is blank.
            overlaps.append((reference, math.exp(-((len(words) - len(others)) ** 2) / 72), shared))
    return overlaps


def bleu_counts(answer: str, references: Sequence[str]) -> list[int]:
    """Clipped matches and n-grams for each order, the answer's length, and the closest reference length."""
    matches = [0] * ORDERS
    counted: _Counts = {}
    for _, _, shared in _overlaps(answer, tuple(references)):
        for order, gram, clipped, _ in shared:
            if (more := clipped - counted.get(gram, 0)) > 0:
                matches[order] += more
                counted[gram] = clipped
    return [*matches, *_sizes(len(answer.split()), *map(len, map(str.split, references)))]


@memoised
def _sizes(length: int, *references: int) -> tuple[int, ...]:
    _, closest = min([(abs(other - length), other) for other in references])
    return (*[max(0, length - order) for order in range(ORDERS)], length, closest)


def bleu(counts: np.ndarray, order: int) -> np.ndarray:
    """Corpus BLEU from summed ``bleu_counts`` along the last axis, with upstream's smoothing."""
    precisions = (counts[..., :order] + 1e-15) / (counts[..., ORDERS : ORDERS + order] + 1e-9)
    ratio = (counts[..., -2] + 1e-15) / (counts[..., -1] + 1e-9)
    return precisions.prod(axis=-1) ** (1 / order) * np.exp(np.minimum(0, 1 - 1 / ratio))


@memoised
def _document(references: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(set().union(*chain.from_iterable(map(_ngrams, references))))


def cider(answers: Sequence[str], references: Sequence[tuple[str, ...]]) -> list[float]:
    """Each item's CIDEr-D. The weights come from these items' references, so one item alone scores 0."""
    frequencies = Counter(chain.from_iterable(map(_document, references)))
    log_items = math.log(max(1, len(references)))
    by_count = {count: (log_items - math.log(count)) ** 2 for count in set(frequencies.values())}
    squared_weights = dict(zip(frequencies, map(by_count.__getitem__, frequencies.values()), strict=True))
    unseen = log_items**2

    @cache
    def norms(text: str) -> list[float]:
        lengths = []
        for counts in _ngrams(text):
            weights: Iterable[float] = map(squared_weights.get, counts, repeat(unseen))
            if isinstance(counts, Counter):  # some n-gram repeats
                weights = map(mul, map(mul, counts.values(), counts.values()), weights)
            lengths.append(math.sqrt(sum(weights)))
        return lengths

    scores = []
    for answer, texts in zip(answers, references, strict=True):
        similarity = 0.0
        for text, penalty, shared in _overlaps(answer, texts):
            ours, theirs = norms(answer), norms(text)
            for order, gram, clipped, count in shared:
                if weight := squared_weights[gram]:
                    similarity += penalty * clipped * count * weight / (ours[order] * theirs[order])
        scores.append(10 * similarity / ORDERS / len(texts))
    return scores
