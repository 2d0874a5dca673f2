"""The built-in engine: the steps that turn texts into the caption metrics' statistics."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.scorers.captions import meteor, meteor_data, ngrams, ptb

# ROUGE-L as the COCO scorer has it. Only U+0020 splits words, and two in a row enclose an empty word.

_RECALL_WEIGHT = 1.2**2


def rouge_l(answer: str, references: Sequence[str]) -> float:
    """The best precision and the best recall may come from different references."""
    words = answer.split(" ")
    distinct = set(words)
    precision = recall = 0.0
    for reference in references:
        others = reference.split(" ")
        if not distinct.isdisjoint(others):
            common = _longest_common_subsequence(words, others)
            precision = max(precision, common / len(words))
            recall = max(recall, common / len(others))
    if not precision:
        return 0.0
    return (1 + _RECALL_WEIGHT) * precision * recall / (recall + _RECALL_WEIGHT * precision)


def _longest_common_subsequence(words: Sequence[str], others: Sequence[str]) -> int:
    """Its length, with a row of the usual table held as bits (Hyyrö 2004)."""
    places: dict[str, int] = {}
    for index, word in enumerate(others):
        places[word] = places.get(word, 0) | 1 << index
    row = full = (1 << len(others)) - 1
    for word in words:
        if word in places:
            matched = row & places[word]
            row = ((row + matched) | (row - matched)) & full
    return len(others) - row.bit_count()


class Engine:
    tokenise = staticmethod(ptb.ptb_lines)
    ngram_statistics = staticmethod(ngrams.ngram_statistics)
    meteor_counts = staticmethod(meteor.meteor_counts)
    rouge_l = staticmethod(rouge_l)

    def check(self) -> None:
        meteor_data.installed(meteor_data.JAR)
        meteor_data.installed(meteor_data.PARAPHRASES)
