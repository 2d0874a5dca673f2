"""Answers that are the letter of a choice, given as that letter or in the choice's words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.kinds.numbers import Number, amount
from spatial_evals.scorers.answers.markup import cleaned, tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.statements import Claim, Clause, Stated
from spatial_evals.scorers.answers.words import LETTERS, VERBS, without_own_letter

_OPTION = r"(?i:(?:option|choice|letter|选项?) ?)"
_LABELLED = cues.cue(rf"{_OPTION}?[(\[]{{0,2}}([a-j])(?:[)\]]{{0,2}}[.:]?|(?:[.:)\]]{{1,2}} ?| - | )(.+))")
_LABEL = rf"\({_OPTION}?(?P<bracketed>[A-Ja-j])\)|{_OPTION}\(?(?P<named>[A-Ja-j])\b\)?"
# A capital A or I before a word is English, unless the word makes a statement about an option.
_ARTICLE = rf"(?<![a-z] )A (?!(?:{VERBS}|{cues.CONNECTIVES}|best|more|corresponds)\b)[a-z\d]|I (?!is\b)"
_LETTER = rf"(?<![A-Za-z\d'°-])(?<![a-z]\.)(?!{_ARTICLE})(?P<letter>[A-J])(?![A-Za-z\d'-])"
_LETTER += r"(?:\)|\.(?= [a-z(\d])|(?<![^\n].)\.(?= ))?"
_ANY_LETTER = re.compile(f"{_LABEL}|{_LETTER}")
_SMALL = r"(?<![\w'])(?!(?<=[\w,] )(?<!is )a \W?(?!or |and |then )\w|e\.g)[a-h](?![\w'])"  # not the article
_SEVERAL = cues.cue(rf"{_SMALL}(?:\W{{1,4}}(?:(?:and|or|then) )?{_SMALL})+")
# Where a choice's words are only English: "no gap", "right next to", "the right choice".
_NO_SIDE = " (?:answer|choice|option|next|beside|behind|(?<!turn right )(?:at the|above|below|in front))"
_NOT_BEFORE = {"yes": r" ?[\w-]", "no": r" ?[\w-]", "right": _NO_SIDE}
_ALSO = {"below": "below|beneath|under(?:neath)?", "back": "back|behind (?:you|me)", "toward": "towards?"}
_OFFERED = re.compile(r"\bA, B(?:,? (?:and |or )?[C-J]\b)+")  # "one of A, B, C and D" names no things
_REASON = re.compile(r"(?:because|since|as|which|it|the \w+ is)\b")
# Pairs of opposites. A reply about the one has not answered a question about the other.
_STEMS = "close|near f[au]rthe|distant dark light|bright large|bigg small tall|high|long short|low"
_DEGREES = [cues.cue(rf"\b(?:(?:{one})e?(?:r|st)|mo(?:re|st) (?:{one})\w*)\b") for one in _STEMS.split()]
_TOWARDS = cues.cue(r" (?:to|from) ((?:\w+ ?){1,3})")
_VIEWER = cues.stems("camera viewer observer lens foreground front")
# What follows is then said of the thing beside the one that is named.
_PASSED_ON = cues.cue(r"\bbehind\b|\b(?:in front of|next to|object \w+ing) (?:the |point )? ")
_ENDS = cues.cue(r"\)?(?: (?:in|of|around|when \w+) the \w+)?\W*")
_PLACE = cues.cue(r"\b(?:on|at|in|of|from) (?:the )?$")
# What is said of another thing, or in relation to another: "has the laptop on its left", "below the ceiling".
_ANOTHER = r"\b(?:the|an?) \w+ (?:is|are|has)\b|\b(?:with|has|sees|that|and) (?:the|an?) \w"
_RELATIVE_TO = cues.cue(r"(?:(?: side)? of)? the ((?:\w+ ?){1,2})")
_NOUN = cues.cue(rf" (?!(?:{cues.GRAMMAR}|(?:hand )?side|direction|relative|when|\w+(?:ly|ing|ed))\b)[a-z]")
_ASKS = r"(?:^|[.,:?] |\b(?:where|direction|side|way) )(?:is|are|does|did|will|would)"
_SUBJECT = cues.cue(rf"{_ASKS} the (?:(?:near|clos|f[au]rth)est )?(\w+)")
_VALUE = r"([-+]?(?:\d{1,9}(?:\.\d{1,20})?|\.\d{1,20}))(?: ?m\b)?"
_PARTS = [rf"(?:\b{axis}\"? ?[=:≈] ?)?{_VALUE}" for axis in "xyz"]
_POINT = re.compile(
    r"(?:\( ?x, ?y, ?z ?\) ?= ?)?(?P<open>[(\[<{]\s?\"?)?(?<![\w.-])"
    + r"[,;]?(?:\s{1,3}(?:and |- )?|(?<=[,;]))\"?".join(_PARTS)
    + r"(?!\.?\d)(?(open)\s?[)\]>}])(?: ?(?:m|met(?:er|re)s)\b)?",
    re.I,
)


def _point(found: re.Match[str]) -> tuple[float, ...]:
    return tuple(map(float, found.groups()[1:]))


def read_letter(reply: str, choices: Sequence[str] = (), question: str = "") -> str | None:
    """The one option that a reply chooses: "Answer: (B), closer than C" is B, and "B or C" is nothing."""
    if (kind := Letter(choices, question)).points:  # or the object's keys would be searched for the answer
        reply = _POINT.sub(lambda found: str([*_point(found)]) if '"' in found[0] else found[0], reply)
    return read(reply, kind)


def _plain(text: str) -> str:
    return re.sub(rf"^(?:the|an?) (?!(?:{VERBS})\b)", "", tidied(text).casefold())


class Letter(Stated[str]):
    keys = "(?:(?:selected|chosen|correct|best|predicted|answer) )?(?:choice|option|letter)"
    is_placed = False

    def __init__(self, choices: Sequence[str], question: str = ""):
        self._letters, self._question = LETTERS[: len(choices) or 4], _OFFERED.sub("", question[-2000:])
        pairs = zip(LETTERS, choices, strict=False)
        self._choices = {own: cleaned(without_own_letter(own, text)) for own, text in pairs}
        self._texts = {own: _plain(text) for own, text in self._choices.items()}
        self.asked = cues.stems(self._question) - cues.stems(" ".join(self._texts.values()))
        # Choices that are coordinates, by their values, as a point has many spellings.
        self.points = {_point(at): own for own in self._choices.values() if (at := _POINT.fullmatch(own))}
        if self.points:
            self.keys += "|(?:central |cent(?:er|re) )?coordinates?|cent(?:er|re)|position|location"

    def _with_text(self, text: str) -> list[str]:
        text = _plain(text)
        return [letter for letter, own in self._texts.items() if text and own == text]

    def prepared(self, text: str) -> str:
        if self.points:
            text = _POINT.sub(lambda found: self.points.get(_point(found), found[0]), text)
        return _SEVERAL.sub(lambda found: found[0].upper(), re.sub(r"(?<= )'([A-J])'", r"\1", text))

    def bare(self, text: str) -> str | None:
        if len(text) > 500:
            return None
        found, named = _LABELLED.fullmatch(text := tidied(text)), self._with_text(text)
        by_words = named[0] if len(named) == 1 else None
        if not found or (letter := found[1].upper()) not in self._letters or (found[2] and by_words):
            return by_words
        if not found[2]:
            return letter
        if named := self._with_text(found[2].strip("()")) or self._with_text(found[2]):
            return letter if letter in named else None
        is_label = text[found.end(1)] in ".)]" and len(found[2].split()) <= 8
        is_remark = re.search(rf"\b(?:{VERBS})\b|:", found[2]) or cues.DENIAL.search(found[2])
        return letter if is_label and not is_remark and not _ANY_LETTER.search(found[2]) else None

    def sole(self, text: str) -> str | None:
        found = _LABELLED.fullmatch(text := tidied(text))
        words = [text, found[2], found[2].strip("()")] if found and found[2] else []
        return None if words and not any(map(self._with_text, words)) else self.bare(text)

    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        is_remark = _REASON.match(rest) or rest.count(" ") > 3 or _plain(answer) in ("yes", "no")
        if self._with_text(answer) and gap.strip("* ") in (",", ";") and not is_remark:
            return False  # "left, then right" is not the choice "left"
        if not marked and rest.casefold().startswith(tuple(f"{own} " for own in self._texts.values())):
            return False  # "A. kettle is too far" weighs a choice
        # "B. kettle" contradicts itself if the kettle is A.
        named = self._with_text(rest[:500].strip("()"))
        return super().explains(answer, gap, rest, marked) and (not named or self.bare(answer) in named)

    @cached_property
    def counts(self) -> dict[float | None, str]:
        """Each choice's letter by its value, if all of them are numbers."""
        amounts = [(found[0], letter) for letter, text in self._texts.items() if (found := amount(text))]
        return dict(amounts) if len(dict(amounts)) == len(self._texts) else {}

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        """A letter or a choice's words. A letter alone is none where it may name something else."""
        held = {own: {m["letter"] for m in re.finditer(_LETTER, t)} for own, t in self._choices.items()}
        is_taken = any(names - {own} for own, names in held.items())
        is_taken |= not any(held.values()) and bool(re.search(r"[a-z] [A-H]\b(?![.)] )", self._question))
        parts = [_LABEL]
        for own, text in sorted(self._texts.items(), key=lambda pair: -len(pair[1])):
            is_distinct = len(self._with_text(text)) == 1 and re.search(r"\w", text)
            if is_distinct and (is_taken or not held[own]) and not self.counts:
                words = "[ ,→>-]+".join(f"(?:{_ALSO.get(w, re.escape(w))})" for w in re.split("[ ,-]+", text))
                follows = _NOT_BEFORE.get(text, r"\.\d")
                parts.append(rf"(?<![\w.-])(?P<{own}>(?i:{words}(?:-hand|wards?)?))(?![\w-]|{follows})")
        return re.compile("|".join(parts if is_taken else [*parts, _LETTER]))

    def mentions(self, text: str) -> Iterator[tuple[int, int, str | None]]:
        for found in self._mention.finditer(text):
            group, end = found.lastgroup or "", found.end()
            if (letter := group if len(group) == 1 else found[group].upper()) in self._letters:
                label = re.split(r"\. |[\n;]", text[end : end + 500], maxsplit=1)[0]
                named = self._with_text(label.strip(" .()")) if len(group) > 1 else []
                end += len(label.rstrip(". ")) if self.counts and named else 0
                yield found.start(), end, None if named and letter not in named else letter

    def claim(self, before: str, after: str) -> Claim:
        clause, asked = f"{before} {after}", " ".join([self._question, *self._texts.values()])
        wanted = [at for at, degree in enumerate(_DEGREES) if degree.search(asked)]
        for at, found in enumerate(degree.search(clause) for degree in _DEGREES):
            if found and at ^ 1 in wanted:
                return Claim.NAMED if at in wanted else Claim.DENIED
            if found and at in wanted:
                goal = (towards := _TOWARDS.match(clause, found.end())) and cues.stems(towards[1])
                is_elsewhere = goal and found.re.search(self._question) and not goal & (self.asked | _VIEWER)
                is_passed_on = _PASSED_ON.search(clause, 0, found.start())
                return Claim.NAMED if is_elsewhere or is_passed_on else Claim.ASKED
        is_polar = not cues.stems(clause) and {"yes", "no"} <= {*self._texts.values()}
        if is_polar or any(more in asked for more in re.findall(r"mo(?:re|st) (?!likely)\w{4}", clause)):
            return Claim.ASKED
        if subjects := _SUBJECT.findall(self._question):  # "Is the camera moving left or right?"
            is_own = re.search(rf"(?:^it|\b{subjects[-1]}(?!'s))\b(?!.*(?:{_ANOTHER}))", before, re.I)
            landmark = cues.stems(of[1]) if (of := _RELATIVE_TO.match(after)) else set()
            is_elsewhere = landmark and not landmark & self.asked - cues.stems(subjects[-1])
            is_adjective = before.endswith(("the ", "'s ")) and _NOUN.match(after)  # "the left wall"
            return Claim.ASKED if is_own and not (is_elsewhere or is_adjective) else Claim.NAMED
        is_last = _ENDS.fullmatch(after) and before.count(" ") > 1
        is_last = is_last and bool(self.points or not _PLACE.search(before))
        is_apt = not wanted and (len(self.asked) < 3 or cues.stems(after) & self.asked)
        is_plain = is_last or (is_apt and re.match(r" is (?:the|most|more|closer|closest|nearer) ", after))
        return Claim.ASKED if self.echoes(clause) else Claim.PLAIN if is_plain else Claim.NAMED

    def goes_on(self, own: Clause, rest: str) -> bool:
        # "The table is at (1, 2, 0). The chair is beside it."
        return bool(self.points and own.claim == Claim.PLAIN and cues.stems(rest))

    def stated(self, text: str, marked: bool = False, outright: bool = False) -> str | None:
        if self.counts and not _ANY_LETTER.search(text):
            return self.counts.get(Number(None, self._question).stated(text, marked, outright))
        return super().stated(text, marked, outright)
