"""Answers that are the letter of a choice, given as that letter or as the choice's text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.conclusions import Mentioned
from spatial_evals.scorers.answers.markup import cleaned, tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.words import VERBS

LETTERS = "ABCDEFGHIJ"

_OPTION = r"(?:(?:option|choice|letter|选项) ?)"
_LABELLED = re.compile(
    rf"{_OPTION}?[(\[]{{0,2}}([a-j])(?:[)\]]{{0,2}}[.:]?|(?:[.:)\]]{{1,2}} ?| - | )(.+))", re.I
)
# A capital A or I before a word is English, unless the word makes a statement about an option.
_MENTION = re.compile(
    rf"(?i:{_OPTION})\(?([A-Ja-j])\b\)?|\(([A-Ja-j])\)"
    r"|(?<![A-Za-z\d'°-])(?<![Pp]oint )(?<![Oo]bject )(?<!position )(?<![a-z]\.)"
    rf"(?!A (?!(?:{VERBS}|{cues.CONNECTIVES}|best)\b)[a-z\d]|I (?!is\b))([A-J])(?![A-Za-z\d'-])"
    r"(?:\)|\.(?= [a-z(\d])|(?<![^\n].)\.(?= ))?"
)
_REASON = re.compile(r"(?:because|since|as|which|it|the \w+ is)\b")

_VERDICT = re.compile(r"\b(?:so|closest|nearest|best|correct|should be|must be)\b", re.I)


def read_letter(reply: str, choices: Sequence[str] = ()) -> str | None:
    """The one option that a reply chooses: "Answer: (B), closer than C" is B, and "B or C" is nothing."""
    return read(reply, _Letter(choices))


def _plain(text: str) -> str:
    return re.sub(r"^(?:the|an?) ", "", tidied(text).casefold())


def _words(text: str) -> str:
    return " ".join(re.findall(r"[\w-]+", text.casefold()))


class _Letter(Mentioned[str]):
    keys = "(?:(?:selected|chosen|correct|best|predicted|answer) )?(?:choice|option|letter)"
    is_placed = False

    def __init__(self, choices: Sequence[str]):
        self._letters = LETTERS[: len(choices) or 4]
        self._texts = [
            _plain(cleaned(re.sub(rf"^\(?{letter}[.):] ", "", choice)))
            for letter, choice in zip(LETTERS, choices, strict=False)
        ]

    def _with_text(self, text: str) -> list[str]:
        text = _plain(text)
        return [letter for letter, own in zip(LETTERS, self._texts, strict=False) if text and own == text]

    def prepared(self, text: str) -> str:
        """A choice's text in bold stands for its letter."""

        def lettered(bold: re.Match[str]) -> str:
            named = self._with_text(bold[1])
            return f"**({named[0]})**" if len(named) == 1 and len(bold[1]) > 1 else bold[0]

        return re.sub(r"\*\*([^*\n]{1,200})\*\*", lettered, text) if self._texts else text

    def bare(self, text: str) -> str | None:
        if len(text) > 500:
            return None
        text = tidied(text)
        found = _LABELLED.fullmatch(text)
        letter = found[1].upper() if found and found[1].upper() in self._letters else None
        if found and letter and not found[2]:
            return letter
        if len(named := self._with_text(text)) == 1:
            return named[0]
        if not found or not letter:
            return None
        if found[2].upper() == f"({letter})":
            return letter
        if named := self._with_text(found[2].strip("()")) or self._with_text(found[2]):
            return letter if letter in named else None
        is_label = text[found.end(1)] in ".)]" and len(found[2].split()) <= 8
        is_remark = re.search(rf"\b(?:{VERBS})\b|:", found[2]) or cues.DENIED_AFTER.search(found[2])
        return letter if is_label and not is_remark and not _MENTION.search(found[2]) else None

    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        if self._with_text(answer) and gap.strip("* ") in (",", ";") and not _REASON.match(rest):
            return False  # "left, then right" is not the choice "left"
        if not marked and any(rest.casefold().startswith(f"{own} ") for own in self._texts):
            return False  # "A. kettle is too far" weighs a choice
        # "B. kettle" contradicts itself if the kettle is A.
        named = self._with_text(rest[:500].strip("()"))
        return super().explains(answer, gap, rest, marked) and (not named or self.bare(answer) in named)

    def repeats(self, answer: str, text: str) -> bool:
        return answer in self._named_in(text) or super().repeats(answer, text)

    def ends_otherwise(self, answer: str, text: str) -> bool:
        last = cues.sentences(text[-2000:].strip())[-1]
        is_verdict = _VERDICT.search(last) or cues.CONCLUDING.search(last)
        return bool(is_verdict and self._named_in(last) and not self.repeats(answer, last))

    def _named_in(self, text: str) -> list[str]:
        """The letters of the choices whose text occurs."""
        words = f" {_words(text)} "
        return [
            letter for letter, own in zip(LETTERS, self._texts, strict=False) if f" {_words(own)} " in words
        ]

    def mentions(self, text: str) -> Iterator[tuple[int, int, str | None]]:
        for found in _MENTION.finditer(text):
            if (letter := found[found.lastindex or 0].upper()) in self._letters:
                label = re.split(r"\. |[\n;]", text[found.end() : found.end() + 500], maxsplit=1)[0]
                named = self._with_text(label.strip(" .()"))
                yield found.start(), found.end(), None if named and letter not in named else letter
