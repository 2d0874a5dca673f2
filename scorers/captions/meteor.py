"""METEOR 1.5 for English, with normalisation (Denkowski and Lavie 2014).

An alignment is summed up in the 23 counts that METEOR prints. In each pair the answer comes first: lengths;
function words; per stage, matched content and matched function words; chunks (one number); matched words.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress, count
from operator import not_
from typing import Any

import numpy as np

from spatial_evals.scorers.captions.meteor_alignment import (
    EXACT,
    PARAPHRASE,
    STEM,
    SYNONYM,
    Link,
    align,
    count_chunks,
)
from spatial_evals.scorers.captions.meteor_data import lexicon
from spatial_evals.scorers.captions.meteor_tables import fingerprint, phrase_fingerprints
from spatial_evals.scorers.captions.meteor_words import meteor_words
from spatial_evals.scorers.memo import memoised, memoised_by_length

Counts = tuple[int, ...]
_Place = tuple[int, int]  # a phrase's start and length

_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = (1.0, 0.6, 0.8, 0.6)
_LONGEST_PHRASE = 7
_FEW_LINKS = 12  # searching among so few costs less than ruling references out
_ROUNDING = 1e-9
# Each of Snowball's rules needs one of these, and it is slow to find that none applies.
_STEMMED_ENDINGS = ("s", "e", "y", "i", "l", "ed", "ing", "er", "or", "ic", "nt", "ism", "ion")
_SUFFIXES = [
    rule.split(">")
    for rule in (
        *("s>", "ses>s", "xes>x", "zes>z", "ches>ch", "shes>sh", "men>man", "ies>y"),
        *("es>e", "es>", "ed>e", "ed>", "ing>e", "ing>", "er>", "est>", "er>e", "est>e"),
    )
]


@memoised
def stem(word: str) -> str:
    """Snowball's English stem, in METEOR's revision."""
    if word.isalpha() and not word.endswith(_STEMMED_ENDINGS):
        return word
    # Not snowballstemmer.stemmer(), which prefers PyStemmer, of whatever revision, where that is installed.
    from snowballstemmer import EnglishStemmer

    return EnglishStemmer().stemWord(word)


@memoised
def _synsets(word: str) -> frozenset[int]:
    """The word's own senses and those of its base forms."""
    table = lexicon().synsets
    bases = lexicon().irregular_bases.get(word, [])
    if not bases and len(word) > 2 and not word.endswith("ss"):
        guesses = (word[: -len(suffix)] + ending for suffix, ending in _SUFFIXES if word.endswith(suffix))
        bases = [base for base in guesses if table.get(fingerprint(base))][:1]
    return frozenset(sense for form in (word, *bases) for sense in table.get(fingerprint(form)))


@memoised
def _likenesses(word: str) -> frozenset[int | str]:
    """Two words match, at some stage, only if they share one of these."""
    return _synsets(word) | {stem(word)}


@memoised
def _stages(word: str, other: str) -> tuple[int, ...]:
    if word == other:
        return (EXACT,)
    are_synonyms = not _synsets(word).isdisjoint(_synsets(other))
    return (STEM,) * (stem(word) == stem(other)) + (SYNONYM,) * are_synonyms


@memoised
def _paraphrases(key: int) -> tuple[Sequence[int], frozenset[int]]:
    """The fingerprints of a phrase's paraphrases, in the table's order and as a set."""
    in_order = lexicon().paraphrases.get(key)
    return in_order, frozenset(in_order)


@memoised
def _phrase_places(words: int) -> list[_Place]:
    """The start and length of each phrase, in the order of ``phrase_fingerprints``."""
    lengths = range(1, _LONGEST_PHRASE + 1)
    return [(start, length) for start in range(words) for length in lengths[: words - start]]


class _Sentence:
    """What can be worked out about one side before the other is known."""

    __slots__ = ("is_function", "keys", "likenesses", "places", "sources", "words")

    def __init__(self, text: str):
        self.words = words = tuple(meteor_words(text))
        self.is_function = tuple(map(lexicon().function_words.__contains__, words))
        self.likenesses = tuple(map(_likenesses, words))
        keys, places = phrase_fingerprints(words, _LONGEST_PHRASE), _phrase_places(len(words))
        self.keys, self.places = array("Q", keys), places
        held = lexicon().paraphrases.may_hold(keys)
        self.sources = [(places[at], found) for at in held if (found := _paraphrases(keys[at]))[0]]

    def paraphrased_in(self, other: _Sentence, keys: set[int]) -> list[tuple[_Place, _Place]]:
        """The place of a phrase here, and of a paraphrase of it there. ``keys`` are the other's."""
        return [
            (place, other.places[at])
            for place, (in_order, paraphrases) in self.sources
            if not paraphrases.isdisjoint(keys)
            for key in _in_order(paraphrases & keys, in_order)
            for at in (np.frombuffer(other.keys, dtype=np.uint64) == np.uint64(key)).nonzero()[0].tolist()
        ]


def _in_order(found: frozenset[int], paraphrases: Sequence[int]) -> Iterable[int]:
    return found if len(found) == 1 else filter(found.__contains__, paraphrases)


_sentence = memoised_by_length(_Sentence)


class _Matcher:
    """An answer, which remembers its matches for each word, as references share most of theirs."""

    def __init__(self, answer: _Sentence):
        self.answer = answer
        self._keys = set(answer.keys)
        self._likenesses = frozenset().union(*answer.likenesses)
        self._matches: dict[str, list[tuple[int, int]]] = {}

    def _match(self, word: str) -> list[tuple[int, int]]:
        """The stage and position of each of the answer's words that match this one."""
        if word not in self._matches:
            answer = self.answer
            alike = compress(count(), map(not_, map(_likenesses(word).isdisjoint, answer.likenesses)))
            self._matches[word] = sorted(
                [(stage, at) for at in alike for stage in _stages(word, answer.words[at])]
            )
        return self._matches[word]

    def links(self, reference: _Sentence) -> list[Link]:
        """Every possible match, in the order in which METEOR finds those of one reference position."""
        answer = self.answer
        links = [
            (j, 1, i, 1, stage)
            for j, likenesses in enumerate(reference.likenesses)
            if not likenesses.isdisjoint(self._likenesses)
            for stage, i in self._match(reference.words[j])
        ]
        if answer.words == reference.words:
            return [link for link in links if link[4] == EXACT]
        for own, other in reference.paraphrased_in(answer, self._keys):
            links.append((*own, *other, PARAPHRASE))
        for own, other in answer.paraphrased_in(reference, set(reference.keys)):
            links.append((*other, *own, PARAPHRASE))
        return links


def _counts(answer: _Sentence, reference: _Sentence, possible: Sequence[Link]) -> Counts:
    counts = [len(answer.words), len(reference.words), sum(answer.is_function), sum(reference.is_function)]
    counts += [0] * 19
    if links := align(possible, len(reference.words)):
        for reference_start, reference_length, start, length, stage in links:
            for is_function in answer.is_function[start : start + length]:
                counts[4 + 4 * stage + 2 * is_function] += 1
            for is_function in reference.is_function[reference_start : reference_start + reference_length]:
                counts[5 + 4 * stage + 2 * is_function] += 1
        counts[20:] = count_chunks(links), sum(counts[4:20:2]), sum(counts[5:20:2])
    return tuple(counts)


def meteor_counts(answer: str, references: Sequence[str]) -> Counts:
    """The counts against the best reference, the first on ties.

    Upstream separates fields with ``|||``, so that vanishes from an answer and splits a reference.
    """
    sentence = _sentence(answer.replace("|||", ""))
    matcher = _Matcher(sentence)
    parts = [part for text in references or [""] for part in text.split("|||")]
    if answer in parts and sentence.words:  # nothing can beat a whole match
        return _counts(sentence, sentence, matcher.links(sentence))
    pairs = [(other, matcher.links(other)) for other in map(_sentence, dict.fromkeys(parts))]
    if sum([len(links) for _, links in pairs]) <= _FEW_LINKS:
        return max([_counts(sentence, *pair) for pair in pairs], key=meteor_of_item)
    # The search is the slow part, so a reference that cannot be the best is spared it.
    ceilings = [_ceiling(sentence, *pair) for pair in pairs]
    found: dict[int, Counts] = {}
    best = 0.0
    for at in sorted(range(len(pairs)), key=ceilings.__getitem__, reverse=True):
        if ceilings[at] >= best:
            found[at] = _counts(sentence, *pairs[at])
            best = max(best, meteor_of_item(found[at]))
    return max([found[at] for at in sorted(found)], key=meteor_of_item)


def _ceiling(answer: _Sentence, reference: _Sentence, links: Sequence[Link]) -> float:
    """A score that no choice among the links exceeds.

    A matched word either continues a chunk or starts one. So with some number of chunks, at best every word
    that can continue one is matched, and that many of the others.
    """
    if not links:
        return 0.0
    ends = {(link[0] + link[1], link[2] + link[3]) for link in links}
    follows = [(link[0], link[2]) in ends for link in links]
    found, length, own_joins = _most_matched(answer, links, follows, 2)
    recalled, reference_length, joins = _most_matched(reference, links, follows, 0)
    most = max(len(found), len(recalled))
    found, recalled = (side + side[-1:] * (most - len(side)) for side in (found, recalled))
    joined = (own_joins + joins) / 2
    is_whole = min(own_joins + 1 - len(answer.words), joins + 1 - len(reference.words)) == 0
    return _ROUNDING + max(
        meteor(found[chunks], length, recalled[chunks], reference_length, chunks - is_whole, chunks + joined)
        for chunks in range(1, most)
    )


def _most_matched(
    sentence: _Sentence, links: Sequence[Link], follows: Sequence[bool], field: int
) -> tuple[list[float], float, int]:
    """One side: its most matched weight by number of chunks, its weight, and its words that may continue."""
    stages: dict[int, float] = {}
    joined = set()
    for link, continues in zip(links, follows, strict=True):
        start, weight = link[field], _STAGE_WEIGHTS[link[4]]
        if continues:
            joined.add(start)
        if link[field + 1] > 1:
            joined.update(rest := range(start + 1, start + link[field + 1]))
            stages |= {at: weight for at in rest if at not in stages}  # no stage weighs less than a phrase
        if weight > stages.get(start, 0):
            stages[start] = weight
    shares = [1 - _DELTA if is_function else _DELTA for is_function in sentence.is_function]
    starts = sorted([stages[at] * shares[at] for at in stages.keys() - joined], reverse=True)
    continuing = sum([stages[at] * shares[at] for at in joined])
    return list(accumulate(starts, initial=continuing)), sum(shares), len(joined)


@memoised
def meteor_of_item(counts: Counts) -> float:
    return meteor(*meteor_totals(counts)) if counts[20] else 0.0


@memoised
def meteor_totals(counts: Counts) -> tuple[float, ...]:
    """What adds up over a corpus: each side's weighted matches and length, chunks, and mean matched words."""
    totals = []
    for side in (0, 1):
        matched = 0.0
        if counts[20]:  # summed in METEOR's order, since rounding decides between equally good references
            for first, share in ((4 + side, _DELTA), (6 + side, 1 - _DELTA)):
                for number, weight in zip(counts[first:20:4], _STAGE_WEIGHTS, strict=True):
                    matched += number * weight * share
        totals += [matched, _DELTA * (counts[side] - counts[2 + side]) + (1 - _DELTA) * counts[2 + side]]
    is_whole = counts[20] == 1 and counts[21] == counts[0] and counts[22] == counts[1]
    return (*totals, 0 if is_whole else counts[20], (counts[21] + counts[22]) / 2)


def meteor(found: Any, length: Any, recalled: Any, reference_length: Any, chunks: Any, matched: Any) -> Any:
    """The score from ``meteor_totals``, as numbers or arrays. Something must have matched."""
    mean = 1 / ((1 - _ALPHA) / (found / length) + _ALPHA / (recalled / reference_length))
    return mean * (1 - _GAMMA * (chunks / matched) ** _BETA)
