"""BLEU and CIDEr-D, which compare the n-grams of texts split at whitespace."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from spatial_evals.scorers.memo import memoised

ORDERS = 4
_Counts = dict[str, int]


@memoised
def _ngrams(text: str) -> tuple[_Counts, ...]:
    """The n-gram counts of each order that the text is long enough for."""
    grams = words = text.split()
    orders = []
    while grams and len(orders) < ORDERS:
        counts = dict.fromkeys(grams, 1)
        orders.append(counts if len(counts) == len(grams) else Counter(grams))
        grams = [f"{gram} {word}" for gram, word in zip(grams, words[len(orders) :], strict=False)]
    return tuple(orders)


def bleu_counts(answer: str, references: Sequence[str]) -> list[int]:
    """Clipped matches and n-grams for each order, the answer's length, and the closest reference length."""
    known = [_ngrams(reference) for reference in references]
    matches = [0] * ORDERS
    for order, counts in enumerate(_ngrams(answer)):
        clipped: _Counts = {}
        for grams in known:
            if order < len(grams):
                for gram in counts.keys() & grams[order].keys():
                    clipped[gram] = max(clipped.get(gram, 0), min(counts[gram], grams[order][gram]))
        if not clipped:
            break
        matches[order] = sum(clipped.values())
    length = len(answer.split())
    lengths = sorted([len(reference.split()) for reference in references])
    closest = min(lengths, key=lambda other: abs(other - length), default=0)
    return [*matches, *[max(0, length - order) for order in range(ORDERS)], length, closest]


def bleu(counts: np.ndarray, order: int) -> np.ndarray:
    """Corpus BLEU from summed ``bleu_counts`` along the last axis, with upstream's smoothing."""
    precisions = (counts[..., :order] + 1e-15) / (counts[..., ORDERS : ORDERS + order] + 1e-9)
    ratio = (counts[..., -2] + 1e-15) / (counts[..., -1] + 1e-9)
    return precisions.prod(axis=-1) ** (1 / order) * np.exp(np.minimum(0, 1 - 1 / ratio))


@memoised
def _document(references: tuple[str, ...]) -> tuple[str, ...]:
    return tuple({gram for text in references for counts in _ngrams(text) for gram in counts})


@memoised
def _shared(answer: str, reference: str) -> list[tuple[int, str, float]]:
    """The terms of a pair's dot products, less the weights: all that does not depend on the corpus."""
    terms = [
        (order, gram, min(ours[gram], count) * count)
        for order, (ours, theirs) in enumerate(zip(_ngrams(answer), _ngrams(reference), strict=False))
        for gram, count in theirs.items()
        if gram in ours
    ]
    if not terms:
        return []
    # Upstream's lengths count bigrams. They differ from word counts only for a blank, which shares nothing.
    penalty = math.exp(-((len(answer.split()) - len(reference.split())) ** 2) / 72)
    return [(order, gram, product * penalty) for order, gram, product in terms]


def cider(answers: Sequence[str], references: Sequence[tuple[str, ...]]) -> list[float]:
    """Each item's CIDEr-D. The weights come from these items' references, so one item alone scores 0."""
    frequencies = Counter(chain.from_iterable(map(_document, references)))
    log_items = math.log(max(1, len(references)))
    squared_weights = {gram: (log_items - math.log(count)) ** 2 for gram, count in frequencies.items()}
    unseen = log_items**2
    norms: dict[tuple[str, int], float] = {}

    def norm(text: str, order: int) -> float:
        if (text, order) not in norms:
            total = 0.0
            for gram, count in _ngrams(text)[order].items():
                total += count * count * squared_weights.get(gram, unseen)
            norms[text, order] = math.sqrt(total)
        return norms[text, order]

    scores = []
    for answer, texts in zip(answers, references, strict=True):
        similarity = 0.0
        for text in texts:
            for order, gram, product in _shared(answer, text):
                if weight := squared_weights[gram]:
                    similarity += product * weight / (norm(answer, order) * norm(text, order))
        scores.append(10 * similarity / ORDERS / max(1, len(texts)))
    return scores
