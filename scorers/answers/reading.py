"""The one way of reading a reply, whatever kind of answer was asked for.

In order of trust: a marked answer, an answer that stands alone or opens the reply, and the conclusion of
its prose. Where two of equal trust disagree there is no answer. No reply raises, and cost is linear.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from spatial_evals.scorers.answers import cues, marks
from spatial_evals.scorers.answers.markup import cleaned
from spatial_evals.scorers.answers.traces import without_reasoning

T = TypeVar("T")

LONGEST_LINE = 100_000  # characters; no longer line is an answer
_MOST_LINES = 100  # at each end, that are compared to tell an answer from a list's entry
_ONE_WORD = re.compile(r"(?!answer)[a-z0-9]{1,12}\.?", re.I)
_NEXT_QUESTION = re.compile(r"\n(?:Situation|Question|Description|Q):")
# Where an explanation may start. A bracket or a dash counts only if the sentence does not go on after it.
_BREAK = re.compile(
    r"(?<!\.\w)[.!]\*{0,2} |[;:,]\*{0,2} | (?=(?:because|since|as)\b)| (?=\([^\n]{2,300}\)\*{0,2}(?:[.!]|$))"
    r"|(?: [-–—]{1,2} |—)(?![^.]{0,200}(?: [-–—] |—))"
)
_CONFIRMS = re.compile(
    r"\W*(?:yes|yep|correct|confirmed)\b|.*\b(?:(?:that|answer)(?:'s| is| was) (?:correct|right)"
    r"|holds|checks out|answer stands|let me)\b",
    re.I,
)
_NAMES_LANDMARK = re.compile(rf"\b(?:{cues.ROLES})\b[^,.]{{0,30}}:\W*$", re.I)
_ALTERNATIVE = re.compile(r"\W{0,4}(?:or|and|maybe|perhaps|possibly|vs)\b", re.I)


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

    @abstractmethod
    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        """Whether the rest of a line only explains the bare answer before the gap."""

    @abstractmethod
    def concluded(self, text: str) -> T | None:
        """The answer that the prose says outright it has chosen."""

    @abstractmethod
    def implied(self, text: str, marked: bool) -> T | None:
        """The answer that the prose gives, outright or by naming no other."""

    @abstractmethod
    def repeats(self, answer: T, text: str) -> bool:
        """Whether the text names this answer."""

    def ends_otherwise(self, answer: T, text: str) -> bool:
        """Whether the text's last sentence may give another answer than this one."""
        return False

    def stands(self, answer: T, afterthought: str) -> bool:
        """Whether a second thought ends by repeating the answer, confirming it, or only wondering."""
        last = cues.sentences(afterthought[-2000:].strip())[-1]
        return bool(self.repeats(answer, last) or _CONFIRMS.match(last) or cues.is_hedged(last))

    def same(self, one: T, other: T) -> bool:
        """Whether two answers agree."""
        return one == other


def read(reply: str, kind: Kind[T], prose: bool = True) -> T | None:
    """The reply's answer, or None. Without ``prose``, only one that is marked or set apart."""
    if _ONE_WORD.fullmatch(reply) and (answer := kind.bare(reply)) is not None:
        return answer
    text = kind.prepared(cleaned(marks.with_keys_as_marks(without_reasoning(reply), kind.keys)))
    reader = _Reader(kind, prose)
    # A base model answers and then makes up further questions.
    own, *further = _NEXT_QUESTION.split(text, maxsplit=1)
    if further and (marks.after_firm_mark(own) or kind.bare(own.strip()) is not None):
        text = own
    return reader.answer(text)


class _Reader(Generic[T]):
    def __init__(self, kind: Kind[T], prose: bool):
        self.kind = kind
        self.prose = prose

    def answer(self, text: str) -> T | None:
        if (firm := marks.after_firm_mark(text)) is not None:
            text = firm
            if (answer := self._opening(_first_line(firm), marked=True)) is not None:
                return self._unless_revised(answer, firm)
        if (spoken := marks.after_spoken_mark(text)) is not None:
            if (answer := self._opening(_first_line(spoken), marked=True)) is not None:
                return self._unless_revised(answer, spoken)
            if (answer := self._marked_sentence(spoken)) is not None:
                return answer
        if firm is None:
            return self._unmarked(text)
        answer = self._marked_sentence(firm)
        return self._unmarked(firm, marked=True) if answer is None else answer

    def _marked_sentence(self, text: str) -> T | None:
        """The answer in a marked line of prose, unless what follows concludes otherwise."""
        line = _first_line(text)
        if not self.prose or line.endswith(":"):
            return None
        answer, later = self.kind.implied(line, marked=True), self.kind.concluded(text)
        return answer if answer is None or later is None or self.kind.same(answer, later) else None

    def _unless_revised(self, answer: T, text: str) -> T | None:
        """Hedging leaves an answer standing. A second thought replaces it, or must end in its favour."""
        if not (turn := marks.SECOND_THOUGHT.search(text, 1)):
            return answer
        rest = text[turn.end() :]
        spoken = marks.after_spoken_mark(rest)
        for revised in (
            self._opening(_first_line(spoken), marked=True) if spoken else None,
            self._bare(rest.rpartition("\n")[2]) if "\n" in rest else None,
            self.kind.concluded(rest),
        ):
            if revised is not None:
                return revised
        return answer if self.kind.stands(answer, rest) and not marks.RETRACTION.search(text, 1) else None

    def _unmarked(self, text: str, marked: bool = False) -> T | None:
        kind, lines = self.kind, [line for line in text.split("\n") if line]
        if not lines:
            return None
        first, last, is_list = self._ends(lines, ends_apart=text.endswith(f"\n\n{lines[-1]}"))
        if first is not None and (last is None or marks.SECOND_THOUGHT.search(text, 1)):
            revised = self._unless_revised(first, text)
            return revised if self._bare(lines[0]) is not None else self._unless_contradicted(revised, text)
        if last is not None:
            # After a short first sentence, a last line of its own is the answer.
            return self._agreed([last] if first is None or self._bare(lines[0]) is None else [last, first])
        labelled = [self._opening(line, marked=True) for line in marks.after_labels(text, kind.keys)]
        if answers := [answer for answer in labelled if answer is not None]:
            if (answer := self._agreed(answers)) is None:
                return kind.concluded(text) if self.prose else None
            return self._unless_contradicted(answer, text)
        if not self.prose:
            return None
        answer = kind.implied(text.removeprefix("Result: "), marked)
        return kind.concluded(text) if is_list and not isinstance(answer, str) else answer

    def _unless_contradicted(self, answer: T | None, text: str) -> T | None:
        if answer is None or self.kind.ends_otherwise(answer, text):
            return None
        concluded = self.kind.concluded(text)
        return answer if concluded is None else self._agreed([answer, concluded])

    def _ends(self, lines: list[str], ends_apart: bool) -> tuple[T | None, T | None, bool]:
        """The answers that open and close the text, and whether one was passed over as a list's entry."""
        first, last = self._opening(lines[0]), self._bare(lines[-1]) if len(lines) > 1 else None
        if len(lines) == 1 or (first is None and last is None):
            return first, None, False
        near = lines if len(lines) <= 2 * _MOST_LINES else lines[:_MOST_LINES] + lines[-_MOST_LINES:]
        heads = [self._opening(line.removeprefix("- ")) for line in near]

        def differs(answer: T, others: list[T | None]) -> bool:
            return any(other is not None and not self.kind.same(answer, other) for other in others)

        is_first_listed = is_last_listed = False
        if first is not None and self._bare(lines[0]) is None:
            is_first_listed = differs(first, heads[1:])
        elif first is not None:
            is_alone = " " not in lines[0]
            is_first_listed = differs(first, [self._bare(lines[1]) if is_alone else heads[1]])
            if self.kind.is_distinct and not is_alone:  # headings, one for each candidate
                is_first_listed |= differs(first, [self._bare(line) for line in near[1:-1] if line[0] != "-"])
        if last is not None:
            is_alone = " " not in lines[-1]
            is_last_listed = differs(last, [self._bare(lines[-2]) if is_alone else heads[-2]])
            is_last_listed &= not (ends_apart and last in heads[:-1])
            is_last_listed |= lines[-1].startswith("- ") and lines[-2].startswith("- ")
            is_last_listed |= bool(_NAMES_LANDMARK.search(lines[-2][-100:]))
        is_first_listed |= first is not None and lines[0].startswith("- ")
        return (
            None if is_first_listed else first,
            None if is_last_listed else last,
            is_first_listed or is_last_listed,
        )

    def _agreed(self, answers: list[T]) -> T | None:
        return answers[0] if all(self.kind.same(answers[0], other) for other in answers) else None

    def _bare(self, text: str) -> T | None:
        return self.kind.bare(text) if len(text) <= LONGEST_LINE else None

    def _opening(self, line: str, marked: bool = False) -> T | None:
        """The answer that a line starts with, if the rest of it explains."""
        line = line.removeprefix("- ") if marked else line
        for count, gap in enumerate(_BREAK.finditer(line, 0, 2000)):
            start, rest = line[: gap.start()], line[gap.end() :]
            if count > 40:
                break
            if (answer := self._bare(start)) is not None and self.kind.explains(start, gap[0], rest, marked):
                return None if _ALTERNATIVE.match(rest) and not marked else answer
        return self._bare(line)


def _first_line(text: str) -> str:
    return text.lstrip().partition("\n")[0]
