"""BLEU and CIDEr-D, which compare the n-grams of texts split at whitespace. All items are done at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count

import numpy as np

from spatial_evals.scorers.metric import Statistics

ORDERS = 4


def _ngrams(texts: Sequence[list[str]]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each order, each text's distinct n-grams as they occur: the text, a number for it, its count."""
    lengths = list(map(len, texts))
    numbers: dict[str, int] = {}
    words = np.fromiter(map(numbers.setdefault, chain.from_iterable(texts), count()), np.int64)
    text, starts = np.repeat(np.arange(len(texts), dtype=np.int64), lengths), np.arange(len(words))
    remaining = np.cumsum(lengths)[text] - starts
    grams = np.zeros_like(words)
    for order in range(min(ORDERS, max(lengths))):
        starts = starts[remaining[starts] > order]
        _, grams[starts] = np.unique(grams[starts] * len(words) + words[starts + order], return_inverse=True)
        _, first, counts = np.unique(
            text[starts] * len(words) + grams[starts], return_index=True, return_counts=True
        )
        in_order = first.argsort(kind="stable")
        yield text[starts[first[in_order]]], grams[starts[first[in_order]]], counts[in_order]


def ngram_statistics(answers: Sequence[str], references: Sequence[tuple[str, ...]]) -> list[Statistics]:
    """Each item's ``cider`` and ``bleu_counts``.

    CIDEr's weights come from these items' references, so one item alone scores 0. BLEU's counts are the
    clipped matches and the n-grams of each order, the answer's length, and the closest reference length.
    """
    if not (items := len(answers)):
        return []
    # An item's number is also the place of its answer among the texts.
    texts = list(map(str.split, chain(answers, *references)))
    sizes = np.array(list(map(len, references)))
    item_of = np.concatenate([np.arange(items), np.repeat(np.arange(items), sizes)]).astype(np.int64)
    lengths = np.array(list(map(len, texts)))
    # Upstream's lengths count bigrams, which gives the same gap unless a text is blank.
    gaps = abs(lengths - lengths[item_of])
    # Tables from `math`, as NumPy's rounding varies by machine.
    penalties = np.array([math.exp(-(gap**2) / 72) for gap in range(gaps.max() + 1)])[gaps]
    by_frequency = np.array([(math.log(items) - math.log(n or 1)) ** 2 for n in range(items + 1)])

    matches = np.zeros((items, ORDERS), dtype=int)
    terms, owners = [np.zeros(0)], [np.zeros(0, dtype=int)]
    for order, (text, gram, counts) in enumerate(_ngrams(texts)):
        item, is_answer = item_of[text], text < items
        # A cell is one n-gram of one item, with its count in the answer and its highest in a reference.
        _, first, cell = np.unique(item * len(gram) + gram, return_index=True, return_inverse=True)
        given, most = np.zeros((2, len(first)), dtype=counts.dtype)
        given[cell[is_answer]] = counts[is_answer]
        np.maximum.at(most, cell[~is_answer], counts[~is_answer])
        matches[:, order] = np.bincount(item[first], np.minimum(given, most), items)

        weights = by_frequency[np.bincount(gram[first[most > 0]], minlength=len(gram))[gram]]  # squared
        norms = np.sqrt(np.bincount(text, counts**2 * weights, len(texts)))
        shared = ~is_answer & (given[cell] > 0) & (weights > 0)
        products = penalties[text] * np.minimum(given[cell], counts) * counts * weights
        terms.append(products[shared] / (norms[item] * norms[text])[shared])
        owners.append(text[shared])

    owner = np.concatenate(owners)
    by_text = owner.argsort(kind="stable")  # the order of a sum decides its last digit
    ciders = 10 * np.bincount(item_of[owner[by_text]], np.concatenate(terms)[by_text], items) / ORDERS / sizes
    nearest_first = lengths[items:][np.lexsort((lengths[items:], gaps[items:], item_of[items:]))]
    own = lengths[:items, None]
    rows = np.column_stack(
        [matches, (own - np.arange(ORDERS)).clip(0), own, nearest_first[sizes.cumsum() - sizes]]
    )
    return [
        {"bleu_counts": row, "cider": cider}
        for row, cider in zip(rows.tolist(), ciders.tolist(), strict=True)
    ]


def bleu(counts: np.ndarray, order: int) -> np.ndarray:
    """Corpus BLEU from summed ``bleu_counts`` along the last axis, with upstream's smoothing."""
    precisions = (counts[..., :order] + 1e-15) / (counts[..., ORDERS : ORDERS + order] + 1e-9)
    ratio = (counts[..., -2] + 1e-15) / (counts[..., -1] + 1e-9)
    return precisions.prod(axis=-1) ** (1 / order) * np.exp(np.minimum(0, 1 - 1 / ratio))
