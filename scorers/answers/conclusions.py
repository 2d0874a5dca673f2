"""Which of the letters, numbers, ids or boxes that prose mentions is its answer.

Each mention gets a part from the words of its clause: a landmark, a rejected candidate, or a candidate
with more or less said in its favour. The rules rest on English cue words, with a few Chinese ones.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Generic

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.cues import PREPOSITIONS, SLOT
from spatial_evals.scorers.answers.marks import after_second_thought
from spatial_evals.scorers.answers.reading import Kind, T

# Signs that what prose names is not yet its answer: it works on, breaks off, or ends on something else.
#
# These only ever withhold an answer. They read a skeleton, in which each mention is a slot.

_cue = partial(re.compile, flags=re.I)

_BROKEN_OFF = _cue(
    rf"(?:[,:=(\[]|\b(?:and|but|so|the|a|is|are|be|has|which|about|roughly|{PREPOSITIONS}))\Z"
    rf"|\[[^\]]{{0,300}}\Z"
)
_WORKING = _cue(
    r"\b(?:let me|let's|let us|(?:i|we) (?:still )?(?:need|have) to|i need|step \d|start(?:ing)? with"
    r"|assum\w+|for (?:example|scale)|considered)\b|^[- ]*(?:first|next(?! to)|now)\b"
)
_FIRST_STEP = _cue(r"\bfirst\W*$|^[- ]*first\b")
_LOCATES_ANOTHER = _cue(rf"\b(?:is|stands|sits|and the) (?:\w+ ){{0,3}}(?:{PREPOSITIONS}) it\b")
_UNNAMED_OUTCOME = _cue(
    r"\b(?:the (?:answer|target|correct)|(?:so|therefore|thus|yet|but|and),? (?:it's |it is )?the|none"
    r"|there (?:is|are) no|latter|former)\b|目标"
    r"|[.\n][^.]{0,200}(?<!is )\bthe (?:\w+ )?one\b"
)
# A sentence that says more of the same thing, or of the estimate, and brings up nothing new.
_CONTINUES = _cue(
    r"\W*(?:(?:however|also|so|please|note that),? )*(?:it|this|that|they|these|both|all|note|keep in mind"
    r"|i hope|hope|let me know|confidence|reason|one (?:is|of)|(?:the )?(?:others?|rest|remaining)\b.{0,80}"
    r"\b(?:not|farther|further|too))\b|\W*它|- |\W*$"
)
_IDENTIFIES = _cue(rf"(?:\bis|\bbe|'s|是)(?: the)?(?: \w+){{0,2}},? ?\(?{SLOT}[)\s.]*\Z")


def breaks_off(skeleton: str) -> bool:
    """Whether the text stops in the middle of a sentence or a list."""
    return bool(_BROKEN_OFF.search(skeleton[-400:]))


def is_inconclusive(skeleton: str) -> bool:
    """Whether the answer may be something that the text has not named, or not yet."""
    if cues.declines(skeleton) or breaks_off(skeleton) or _LOCATES_ANOTHER.search(skeleton):
        return True
    sentences = cues.sentences(skeleton)
    last = max(number for number, sentence in enumerate(sentences) if SLOT in sentence)
    return bool(
        _WORKING.search(sentences[last].rpartition(SLOT)[0])
        or (last and _FIRST_STEP.search(sentences[last - 1]))
        or _UNNAMED_OUTCOME.search(skeleton.rpartition(SLOT)[2])
        or not all(map(_CONTINUES.match, sentences[last + 1 :]))
    )


def ends_by_identifying(skeleton: str) -> bool:
    """Whether a last sentence, after others, says which one something is: "The chair below is #14."."""
    *earlier, last = cues.sentences(skeleton.strip())
    return bool(earlier and _IDENTIFIES.search(last[-200:]) and not cues.is_hedged(last))


# Choosing among the mentions.

LONGEST_PROSE = 20_000  # characters; of a longer text, the end is read
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
_WINDOW = 160  # characters on each side of a mention


class _Favour(IntEnum):
    NAMED = 0
    SINGLED_OUT = 1  # "is the closest"
    FITS = 2  # "matches the description"
    CHOSEN = 3  # "is the correct one"


@dataclass(slots=True)
class _Candidate(Generic[T]):
    value: T | None  # None for several, as in "3 or 5"
    favour: _Favour
    sentence: int
    concludes: bool  # it follows "so" or "therefore"
    conditional: bool
    doubted: bool = False  # something is said against it


class Mentioned(Kind[T]):
    """A kind of answer that can be recognised inside a sentence."""

    many = False  # several mentions can make one answer
    is_placed = True  # it can stand for a place, and so be a landmark for another

    @abstractmethod
    def mentions(self, text: str) -> Iterator[tuple[int, int, T | None]]:
        """The start, end and value of each, in order. None is a mention that is no single answer."""

    def joined(self, values: Sequence[T]) -> T | None:
        """The answer that "this and that" makes."""
        return values[0] if all(value == values[0] for value in values) else None

    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        if cues.OR.match(rest) or (cues.AGAINST_OPENING.match(rest) and not marked):
            return False
        if gap.strip("* ") == ":" and self.bare(rest[:_WINDOW]) not in (None, self.bare(answer)):
            return False
        # "3, 5" goes on; "B, A is too far" and "7, next to #3" have ended.
        if gap.strip("* ") not in (",", ";"):
            return True
        rest = rest[:_WINDOW].replace("**", "")
        start, end, _ = next(self.mentions(rest), (0, 0, None))
        return not (end and cues.SERIES.fullmatch(f", {rest[:start]}") and not cues.VERB.match(rest, end))

    def concluded(self, text: str) -> T | None:
        return self._chosen(text, outright=True)

    def implied(self, text: str, marked: bool) -> T | None:
        return self._chosen(text, outright=False)

    def repeats(self, answer: T, text: str) -> bool:
        values = [value for *_, value in self.mentions(text[-LONGEST_PROSE:].replace("**", ""))]
        return answer in values

    def ends_otherwise(self, answer: T, text: str) -> bool:
        skeleton, values = self._skeleton(text[-LONGEST_PROSE:].replace("**", ""))
        return self.is_placed and not self.many and ends_by_identifying(skeleton) and values[-1] != answer

    def _chosen(self, text: str, outright: bool) -> T | None:
        outright |= len(text) > LONGEST_PROSE
        text = text[-LONGEST_PROSE:]
        answer, rest = self._favoured(text, outright), after_second_thought(text)
        if answer is None or self.ends_otherwise(answer, text):
            return None
        return answer if rest is None or self.stands(answer, rest) else None

    def _favoured(self, text: str, outright: bool) -> T | None:
        skeleton, values = self._skeleton(text.replace("**", ""))
        if not values or cues.declines(skeleton.rpartition(SLOT)[2]):
            return None
        if cues.LIKEWISE.search(skeleton):
            return None
        candidates, landmarks = self._candidates(skeleton, values)
        certain = [candidate for candidate in candidates if not candidate.conditional]
        for group in (certain, candidates):
            if best := self._outright(group):
                is_settled = best[0].favour == _Favour.CHOSEN and not self.many
                return self._together(best) if is_settled or not breaks_off(skeleton) else None
        if outright or not certain or is_inconclusive(skeleton):
            return None
        if not self.is_placed and " than " in skeleton:  # "A is farther than B" chooses neither
            return None
        bold = {self.bare(span) for span in _BOLD.findall(text)} - {None}
        if len(bold) == 1 and not self.many and (stressed := [c for c in candidates if c.value in bold]):
            return None if any(c.doubted for c in stressed) else stressed[0].value
        singled = [c for c in candidates if c.favour == _Favour.SINGLED_OUT and not self.many]
        if singled:
            return _only(singled)
        answer = _only(candidates)
        # An empty list is right wherever nothing fits, so a mere mention of one earns nothing.
        is_weak = answer == () or answer in landmarks or all(c.doubted for c in candidates)
        return None if is_weak else answer

    def _together(self, best: list[_Candidate[T]]) -> T | None:
        """Their one value or, where each of several objects is said to fit, all of them."""
        values = [value for value in dict.fromkeys(c.value for c in best) if value]
        if not self.many or any(c.favour != _Favour.FITS or not c.value for c in best):
            return _only(best)
        return self.joined(values) if all(len(value) == 1 for value in values) else _only(best)  # type: ignore[arg-type]

    def _outright(self, candidates: list[_Candidate[T]]) -> list[_Candidate[T]]:
        """The candidates with the best claim to have been chosen. They may disagree."""
        claims = [c for c in candidates if c.favour >= _Favour.FITS or (c.concludes and not c.doubted)]
        if not claims:
            return []
        last = claims[-1]
        later = [c for c in candidates if c.sentence > last.sentence]
        if last.concludes:
            final = [c for c in claims if c.concludes and c.sentence == last.sentence]
            best = [c for c in final if self.many or c.favour == max(other.favour for other in final)]
            if best[0].favour >= _Favour.FITS:
                return best
            return best + [c for c in claims if c.favour == _Favour.CHOSEN] + later
        if self.many:
            return claims + [c for c in later if not c.doubted]
        return [c for c in claims if c.favour == _Favour.CHOSEN] or claims

    def _skeleton(self, text: str) -> tuple[str, list[T | None]]:
        """The text with one slot for each mention or series of mentions, and the slots' values."""
        parts: list[str] = []
        values: list[T | None] = []
        position = 0
        for start, end, value in self.mentions(text):
            gap = text[position:start]
            is_choice = bool(values and cues.ALTERNATIVES.fullmatch(gap))
            is_series = values and cues.SERIES.fullmatch(gap) and not cues.VERB.match(text, end)
            if is_choice or is_series:
                previous = values[-1]
                is_lost = previous is None or value is None or (is_choice and previous != value)
                values[-1] = None if is_lost else self.joined([previous, value])  # type: ignore[list-item]
            else:
                parts += [gap, SLOT]
                values.append(value)
            position = end
        return "".join([*parts, text[position:]]), values

    def _candidates(
        self, skeleton: str, values: list[T | None]
    ) -> tuple[list[_Candidate[T]], list[T | None]]:
        candidates: list[_Candidate[T]] = []
        landmarks: list[T | None] = []
        remaining = iter(values)
        subject: _Candidate[T] | None = None  # what "it" stands for
        for number, sentence in enumerate(cues.sentences(skeleton)):
            concludes, conditional = False, bool(cues.CONDITION.search(sentence))
            for place, clause in enumerate(cues.CLAUSE.split(sentence)):
                concludes |= bool(cues.CONCLUDING.search(clause))
                here = concludes and not cues.ASIDE.match(clause)
                pieces, own = clause.split(SLOT), None
                for index in range(1, len(pieces)):
                    value = next(remaining)
                    before = SLOT.join(pieces[max(index - 3, 0) : index])[-_WINDOW:]
                    after = SLOT.join(pieces[index : index + 3])[:_WINDOW]
                    if own and value == own.value:
                        continue
                    if self._is_landmark(before, after, follows_subject=own is not None):
                        landmarks.append(value)
                        continue
                    own = subject = _Candidate(value, _Favour.NAMED, number, here, conditional)
                    candidates.append(own)
                    _weigh(own, before, after, candidates)
                if own is None and subject and cues.REFERS_BACK.match(clause):
                    _weigh(subject, "", f" {clause[:_WINDOW]}", candidates, refers_back=True)
                    is_claimed = subject.favour >= _Favour.FITS or bool(cues.IDENTIFIES.search(clause))
                    subject.concludes |= here and is_claimed
                elif own is None and (place == 0 or cues.NEW_SUBJECT.match(clause)) and len(clause) > 15:
                    subject = None
        return candidates, landmarks

    def _is_landmark(self, before: str, after: str, follows_subject: bool) -> bool:
        if cues.CHOOSES.search(before):
            return False
        if not self.is_placed:
            return bool(cues.COMPARED.search(before) or cues.OPERAND.match(after))
        return bool(
            cues.LANDMARK.search(before)
            or cues.AS_LANDMARK.match(after)
            or cues.COMPARED.search(before)
            or (after.startswith(",") and cues.APPOSED.search(before))
            or (follows_subject and not cues.COPULA.search(before))
        )


def _weigh(
    one: _Candidate[T], before: str, after: str, candidates: list[_Candidate[T]], refers_back: bool = False
) -> None:
    """Record what a clause says of a candidate. A rejection removes all its mentions so far."""
    if cues.DENIED_BEFORE.search(before) or cues.DENIED_AFTER.search(after):
        candidates[:] = [c for c in candidates if c is not one and (c.value is None or c.value != one.value)]
        return
    is_hedged = cues.HEDGE.search(before[-40:] + SLOT + after[:40])
    if cues.CHOOSES.search(before) or cues.CHOSEN_BEFORE.search(before) or cues.CHOSEN_AFTER.search(after):
        one.favour = _Favour.FITS if is_hedged else _Favour.CHOSEN
    elif refers_back and cues.BUT.match(after) and one.favour < _Favour.CHOSEN:
        one.favour, one.doubted = _Favour.NAMED, True
    elif (
        cues.FITS.search(after)
        or cues.FITS_BEFORE.search(before)
        or (one.value == () and not after.strip(" ."))
    ):
        one.favour = max(one.favour, _Favour.FITS)
    elif not is_hedged and (
        cues.SINGLED_BEFORE.search(before)
        or cues.SINGLED_AFTER.match(after)
        or cues.FITS_IN_PART.search(after)
    ):
        one.favour = max(one.favour, _Favour.SINGLED_OUT)
    elif cues.AGAINST.search(after) or cues.AGAINST.search(before):
        one.doubted |= not refers_back


def _only(candidates: Sequence[_Candidate[T]]) -> T | None:
    value = candidates[0].value
    return value if all(candidate.value == value for candidate in candidates) else None
