"""Exact and refined match, as each upstream scorer defines them, and as our own protocol does.

Two texts *overlap* when, without whitespace, either is a substring of the other. So ``no`` overlaps
``north``, and a blank overlaps everything, which counts only with ``credit_blanks``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import NamedTuple

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.blanks import MindsBlanks, asks_for_a_letter, is_blank, is_not_one_letter
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Statistics
from spatial_evals.scorers.qa import reasons
from spatial_evals.scorers.qa.normalising import normalise_leo, normalise_scanreqa
from spatial_evals.scorers.qa.reasons import sentence_statistic, sentence_warnings
from spatial_evals.scorers.qa.unicode_words import lies_within, normalise_unicode


class Match(NamedTuple):
    exact: bool
    refined: bool


_EXACT, _OVERLAP, _WRONG = Match(True, True), Match(False, True), Match(False, False)


def _first_overlap(answer: str, references: Sequence[str]) -> str | None:
    squeezed = "".join(answer.split())
    for reference in references:
        other = "".join(reference.split())
        if squeezed in other or other in squeezed:
            return reference
    return None


def member(answer: str, references: Sequence[str]) -> Match:
    return _EXACT if answer in references else _WRONG


def first_hit(answer: str, references: Sequence[str]) -> Match:
    """The first reference that overlaps decides, so exact match depends on their order."""
    hit = _first_overlap(answer, references)
    if hit is None:
        return _WRONG
    return _EXACT if hit == answer else _OVERLAP


def member_first(answer: str, references: Sequence[str]) -> Match:
    if not answer:
        return _WRONG
    if answer in references:
        return _EXACT
    return _WRONG if _first_overlap(answer, references) is None else _OVERLAP


def whole_words(answer: str, references: Sequence[str]) -> Match:
    """Ours: any reference may be the equal one, an overlap is of unnegated words, and a blank is wrong."""
    if not answer:
        return _WRONG
    if answer in references:
        return _EXACT
    overlaps = (lies_within(answer, text) or lies_within(text, answer) for text in references if text)
    return _OVERLAP if any(overlaps) else _WRONG


@dataclass(frozen=True, slots=True)
class Matcher:
    """A match rule with the form in which it sees each side."""

    rule: Callable[[str, Sequence[str]], Match]
    answer_form: Callable[[str], str] = str
    reference_form: Callable[[str], str] = str
    best_candidate: bool = False  # every answer of a list is tried, not only the first
    credit_blanks: bool = False

    def compare(self, answer: str, references: Sequence[str]) -> Match:
        own, forms = self.answer_form(answer), list(map(self.reference_form, references))
        if self.credit_blanks:
            return self.rule(own, forms)
        if is_blank(own):
            # Cleaning cannot tell such texts apart, as of another script, so they must be the same words.
            alike = (text for text in references if is_blank(self.answer_form(text)))
            return _EXACT if answer.strip() and reasons.reads_alike(answer, list(alike)) else _WRONG
        match = self.rule(own, forms)
        if match.refined and own not in forms[:1]:
            return self.rule(own, list(filterfalse(is_blank, forms)))
        return match

    def match(self, item: Item, prediction: Prediction) -> Match:
        if not prediction.ok or (not self.credit_blanks and is_not_one_letter(item, prediction.answer)):
            return _WRONG
        first = self.compare(prediction.answer, item.references)
        if not (self.best_candidate and prediction.ranked):
            return first
        best = max(self.compare(answer, item.references) for answer in prediction.ranked)
        if self.credit_blanks:
            return best
        # Listing every answer would be an exact match every time.
        return first if asks_for_a_letter(item) else Match(first.exact, best.refined)

    def exact(self, item: Item, prediction: Prediction) -> bool:
        return self.match(item, prediction).exact

    def refined(self, item: Item, prediction: Prediction) -> bool:
        return self.match(item, prediction).refined


STRICT = Matcher(member)
LEO = Matcher(first_hit, normalise_leo, normalise_leo)
REAL3DQA = Matcher(first_hit, normalise_leo, normalise_leo, best_candidate=True)
SCANREQA = Matcher(first_hit, normalise_scanreqa, normalise_scanreqa)
UNICODE = Matcher(whole_words, normalise_unicode, normalise_unicode)


def _meaning(name: str, rule: object) -> str:
    if name == "em_refined":
        parts = "in whole words" if rule is whole_words else "even as part of a word"
        return (
            f"Refined match (EM-R): the share of answers that contain a reference or lie within one, {parts}."
        )
    which = "the first reference that they overlap" if rule is first_hit else "a reference"
    return f"Exact match: the share of answers that equal {which}, after any cleaning by the protocol."


class MatchScorer(MindsBlanks, ItemScorer):
    """``em`` and, unless the rule has no notion of overlap, ``em_refined``."""

    def __init__(self, matcher: Matcher, protocol: str = "in use"):
        self.matcher = matcher
        self.credit_blanks = matcher.credit_blanks
        self._protocol = protocol
        self._names = ("em",) if matcher.rule is member else ("em", "em_refined")
        self.metrics = [Metric.mean(name, meaning=_meaning(name, matcher.rule)) for name in self._names]

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        match = self.matcher.match(item, prediction)
        row = dict(zip(self._names, map(int, match), strict=False))
        return row if match.exact else row | sentence_statistic(item, prediction)

    def is_doubtful(self, prediction: Prediction) -> bool:
        is_list = self.matcher.best_candidate and len(prediction.ranked) > 1
        is_word = self.matcher.rule is whole_words and not prediction.answer.isascii()
        return is_list or (not is_word and super().is_doubtful(prediction))

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        warnings = sentence_warnings(rows)
        lost = set(filter(self._empties, {text for item in items for text in item.references}))
        if emptied := [(item.id, text) for item in items for text in item.references if text in lost]:
            item_id, text = emptied[0]
            outcome = "any answer may count" if self.credit_blanks else "only an equal answer counts"
            warnings.append(
                f"The protocol {self._protocol} cleans away every letter and digit of a reference in "
                f"{len(dict(emptied)):,} of {len(items):,} items, such as {text[:40]!r} in {item_id}, so "
                f"{outcome}. For questions of your own, use the protocol unicode."
            )
        return warnings

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        matcher, references = self.matcher, item.references
        match = matcher.match(item, prediction)
        if any(statistics.get(name) != value for name, value in zip(self._names, match, strict=False)):
            return  # scored by another version, whose reasons these would not be
        answer, forms = matcher.answer_form(prediction.answer), list(map(matcher.reference_form, references))
        hits = (text for text, form in zip(references, forms, strict=True) if matcher.rule(answer, [form])[1])
        if match.refined and match != matcher.compare(prediction.answer, references):
            yield reasons.BEST_OF_LIST
        elif not match.refined and is_not_one_letter(item, prediction.answer):
            yield reasons.NOT_ONE_LETTER
        elif is_blank(answer) and not matcher.credit_blanks:
            yield from [] if match.exact else [reasons.BLANK]
        elif match.exact:
            if not reasons.reads_alike(prediction.answer, references):
                yield reasons.cleaned_alike(answer)
        elif match.refined and answer in forms:
            yield reasons.first_hit_rule(next(hits))
        elif reasons.reads_alike(prediction.answer, references):
            yield reasons.spelling(match.refined)
        elif match.refined:
            yield from reasons.overlap(next(hits))
        elif "sentence" in statistics:
            yield reasons.sentence("em")

    def _empties(self, reference: str) -> bool:
        forms = (self.matcher.answer_form(reference), self.matcher.reference_form(reference))
        return any(form != reference and not any(map(str.isalnum, form)) for form in forms)


class RankedScorer(MindsBlanks, ItemScorer):
    """``em_at_10``: one of the first ten answers is a reference. Upstream reads a list of any length."""

    metrics = (
        Metric.mean(
            "em_at_10", meaning="The share of ranked lists of answers in which one equals a reference."
        ),
    )

    def __init__(self, credit_blanks: bool = False):
        self.credit_blanks = credit_blanks

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        answers = (prediction.ranked or (prediction.answer,)) if prediction.ok else ()
        read = answers if self.credit_blanks else answers[:10]
        return {"em_at_10": int(any(map(item.references.__contains__, read)))}

    def is_doubtful(self, prediction: Prediction) -> bool:
        return len(prediction.ranked) > 10
