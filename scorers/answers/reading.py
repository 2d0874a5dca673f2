"""The one way of reading a reply, whatever kind of answer was asked for.

In order of trust: a marked answer, an answer that stands alone or opens the reply, and what its prose
states. Where two of equal trust disagree there is no answer. No reply raises, and cost is linear.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from itertools import islice
from typing import Generic, TypeVar

from spatial_evals.scorers.answers import FROM_PROSE, STRICT, cues, marks
from spatial_evals.scorers.answers.markup import CLOSE, cleaned, tidied
from spatial_evals.scorers.answers.traces import without_reasoning

T = TypeVar("T")

LONGEST_LINE = 100_000  # characters; no longer line is an answer
_MOST_LINES = 100  # that are compared to tell an answer from a list's entry
_ONE_WORD = re.compile(r"(?!answer)[a-z0-9]{1,12}\.?", re.I)
_NEXT_QUESTION = re.compile(r"\n(?:Situation|Question|Description|Q):")
# Where an explanation may start. A bracket or a dash counts only if the sentence does not go on after it.
_BREAK = re.compile(
    r"(?<!\.\w)[.!]\*{0,2} |[;:,]\*{0,2} | (?=(?:because|since|as)\b)| (?=\([^\n]{2,300}\)\*{0,2}(?:[.!]|$))"
    r"|(?: [-–—]{1,2} |—)(?![^.]{0,200}(?: [-–—] |—))"
)
_CONFIRMS = cues.cue(
    r"\W*(?:yes|yep|correct|confirmed)\b|.*\b(?:(?:that|answer)(?:'s| is| was) (?:correct|right)"
    r"|holds|checks out|answer stands|let me)\b"
)
_NAMES_LANDMARK = re.compile(rf"\b(?:{cues.ROLES})\b[^,.]{{0,30}}:\W*$", re.I)
_ALTERNATIVE = re.compile(r"\W{0,4}(?:or|and|maybe|perhaps|possibly|vs)\b", re.I)
DOUBT = cues.cue(
    r"\b(?:maybe|perhaps|possibly|probably|likely|might|could be|guess|either|unsure|not (?:sure|certain)"
    r"|i (?:think|doubt))\b|\?"
)
# Before a mark and in its clause, as in "A or \boxed{B}".
_DISOWNS = cues.cue(r"(?:\b(?:or|not)\b|n't)(?:(?! so )[^,;:])*$|/ ?<")


class Kind(ABC, Generic[T]):
    """What one kind of answer looks like. The order in which a reply is searched is not its concern."""

    keys: str  # a pattern for the JSON keys and labels that name such an answer, in lower case with spaces
    is_distinct = True  # a heading or a remark does not look like one

    def prepared(self, text: str) -> str:
        """The text with each answer of this kind on one line."""
        return text

    @abstractmethod
    def bare(self, text: str) -> T | None:
        """The answer, if the text is that and no more."""

    def sole(self, text: str) -> T | None:
        """As ``bare``, for a reward: without the words that it would pass over, as any may be a hedge."""
        return self.bare(text)

    @abstractmethod
    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        """Whether the rest of a line only explains the bare answer before the gap."""

    @abstractmethod
    def stated(self, text: str, marked: bool = False, outright: bool = False) -> T | None:
        """The answer that prose states, first or as its conclusion. ``outright`` takes only the latter."""

    @abstractmethod
    def repeats(self, answer: T, text: str) -> bool:
        """Whether the text names this answer."""

    def is_list(self, text: str) -> bool:
        """Whether the text is several answers and no more, whatever stands between them."""
        return False

    def contradicts(self, answer: T, text: str) -> bool:
        """Whether the text goes on to state another answer than this one."""
        return False

    def stands(self, answer: T, text: str) -> bool:
        """Whether any second thought ends by repeating the answer, confirming it, or only wondering."""
        if not marks.SECOND_THOUGHT.search(text, 1):
            return True
        last = cues.sentences(text[-2000:].strip())[-1]
        is_kept = self.repeats(answer, last) or _CONFIRMS.match(last) or cues.is_hedged(last)
        return bool(is_kept) and not marks.RETRACTION.search(text, 1)

    def same(self, one: T, other: T) -> bool:
        """Whether two answers agree."""
        return one == other


def read(reply: str, kind: Kind[T], prose: bool = True) -> T | None:
    """The reply's answer, or None. Without ``prose``, only one that is marked or set apart."""
    if STRICT.get():
        return _strictly(reply, kind)
    if _ONE_WORD.fullmatch(reply) and (answer := kind.bare(reply)) is not None:
        return answer
    text = _prepared(without_reasoning(reply), kind)
    # A base model answers and then makes up further questions.
    own, *further = _NEXT_QUESTION.split(text, maxsplit=1)
    if further and (marks.after_firm_mark(own) or kind.bare(own.strip()) is not None):
        text = own
    return _Reader(kind, prose).answer(text)


def _prepared(text: str, kind: Kind[T]) -> str:
    return kind.prepared(cleaned(marks.with_keys_as_marks(text, kind.keys)))


def _strictly(reply: str, kind: Kind[T]) -> T | None:
    """The answer that is all of the reply, or all that follows its last mark, if no other has another."""
    if _ONE_WORD.fullmatch(reply):
        return kind.sole(reply)
    if (text := without_reasoning(reply)).startswith(">"):  # a bound, which would pass for a quotation
        return None
    text = _prepared(text, kind)
    *earlier, (lead, last) = marks.each_marked(text) or [("", text)]
    last = last.replace(CLOSE, "").strip().lstrip("*").lstrip()
    if len(last) > LONGEST_LINE or "\n" in last or DOUBT.search(lead) or _DISOWNS.search(lead):
        return None
    if (answer := kind.sole(last)) is None:
        return None
    for _, rest in earlier:
        line = rest.strip().partition("\n")[0].partition(CLOSE)[0][:2000]
        other, said = _Reader(kind, prose=False).opening(line, marked=True), cues.sentences(line)[0]
        if (DOUBT.search(said) or " or " in said.lower()) if other is None else not kind.same(other, answer):
            return None
    return answer


class _Reader(Generic[T]):
    def __init__(self, kind: Kind[T], prose: bool):
        self.kind, self.prose = kind, prose

    def answer(self, text: str) -> T | None:
        firm = marks.after_firm_mark(text)
        spoken = marks.after_spoken_mark(text := text if firm is None else firm)
        if self.kind.is_list(spoken or text):
            return None
        for rest in (firm, spoken):
            if rest and (answer := self.opening(rest, marked=True)) is not None:
                return self._unless_revised(answer, rest)
        for rest in (spoken, firm):
            if rest and (answer := self._marked_sentence(rest)) is not None:
                return answer
        return self._unmarked(text, marked=firm is not None)

    def _marked_sentence(self, text: str) -> T | None:
        """The answer in a marked line of prose, unless what follows concludes otherwise."""
        line = text.partition("\n")[0]
        answer = self.kind.stated(line, marked=True) if self.prose and not line.endswith(":") else None
        return None if answer is None or self.kind.contradicts(answer, text) else answer

    def _unless_revised(self, answer: T, text: str) -> T | None:
        """Hedging leaves an answer standing. A second thought replaces it, or must end in its favour."""
        if not (turn := marks.SECOND_THOUGHT.search(text, 1)):
            return answer
        spoken = marks.after_spoken_mark(rest := text[turn.end() :])
        revised = (
            self.opening(spoken, marked=True) if spoken else None,
            self._bare(rest.rpartition("\n")[2]) if "\n" in rest else None,
            self.kind.stated(rest, outright=True),
            answer if self.kind.stands(answer, text) else None,
        )
        return next((one for one in revised if one is not None), None)

    def _unmarked(self, text: str, marked: bool) -> T | None:
        if not (lines := [line for line in text.split("\n") if line]):
            return None
        (first, last), is_alone = self._ends(lines), self._bare(lines[0]) is not None
        if first is not None and (last is None or marks.SECOND_THOUGHT.search(text, 1)):
            answer = self._unless_revised(first, text)
            return answer if is_alone or answer is None or not self.kind.contradicts(answer, text) else None
        if last is not None:  # after a short first sentence, a last line of its own is the answer
            return None if is_alone and self._differ(first, last) else last
        labelled = [self.opening(line, marked=True) for line in marks.after_labels(text, self.kind.keys)]
        answers = [answer for answer in labelled if answer is not None]
        if answers and not any(self._differ(answers[0], other) for other in answers):
            return None if self.kind.contradicts(answers[0], text) else answers[0]
        text = text.removeprefix("Result: ")
        answer = self.kind.stated(text, marked, outright=bool(answers)) if self.prose else None
        is_whole = not self.kind.is_distinct and answer == tidied(text)  # a sentence that stays one
        FROM_PROSE.set(answer is not None and not marked and not is_whole)
        return answer

    def _ends(self, lines: list[str]) -> tuple[T | None, T | None]:
        """The answers that open and close the text, unless they are entries of a list."""
        first, last = self.opening(lines[0]), self._bare(lines[-1]) if len(lines) > 1 else None
        if len(lines) == 1 or (first is None and last is None):
            return first, None
        heads = [self.opening(line.removeprefix("- ")) for line in lines[:_MOST_LINES][1:]]
        if " " not in lines[0] or (self._bare(lines[0]) is not None and not self.kind.is_distinct):
            heads = [self._bare(lines[1])]  # an answer alone may be followed by a list of the others
        before = (self.opening if " " in lines[-1] else self._bare)(lines[-2].removeprefix("- "))
        is_first_listed = lines[0].startswith("- ") or any(self._differ(first, head) for head in heads)
        is_last_listed = lines[-1][:2] == lines[-2][:2] == "- " or self._differ(last, before)
        is_last_listed |= bool(_NAMES_LANDMARK.search(lines[-2][-100:]))
        return None if is_first_listed else first, None if is_last_listed else last

    def _differ(self, one: T | None, other: T | None) -> bool:
        return one is not None and other is not None and not self.kind.same(one, other)

    def _bare(self, text: str) -> T | None:
        return self.kind.bare(text) if len(text) <= LONGEST_LINE else None

    def opening(self, text: str, marked: bool = False) -> T | None:
        """The answer that a text starts with, if the rest of its line explains."""
        line = (text.removeprefix("- ") if marked else text).partition("\n")[0]
        for gap in islice(_BREAK.finditer(line, 0, 2000), 40):
            start, rest = line[: gap.start()], line[gap.end() :]
            if (answer := self._bare(start)) is not None and self.kind.explains(start, gap[0], rest, marked):
                return None if _ALTERNATIVE.match(rest) and not marked else answer
        return self._bare(line)
