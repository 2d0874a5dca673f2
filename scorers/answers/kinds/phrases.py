"""Answers that are a word or a short phrase. A sentence that sets none apart is its own answer."""

from __future__ import annotations

import re

from spatial_evals.scorers.answers import STRICT, cues
from spatial_evals.scorers.answers.markup import cleaned, tidied
from spatial_evals.scorers.answers.reading import DOUBT, Kind, read
from spatial_evals.scorers.answers.traces import without_reasoning
from spatial_evals.scorers.answers.words import BARE_WORDS, is_sentence, word_count

_HEADING = cues.cue(
    r"\bstep \d|\b(?:reasoning|analysis|explanation|solution|conclusion|summary|answer|step.by.step"
    r"|observations?|description|overview|calculations?|approach|thoughts?|assumptions?|details|response"
    r"|confidence|regards|scene)\b"
)
_NOT_AN_ANSWER = cues.cue(
    r"^(?:[-*•#|]+|\d+[.)]) |:(?!\d)|[?=<>{}]|\b(?:is|are|because)\b|[,(]$"
    r"|^\W*(?:let|looking|based|given|according|sure|ok|okay|alright|hmm|well|certainly|of course|here|hope"
    r"|thanks?|i|assistant|sorry|wait|however|therefore|so|(?:good|great) question|not sure|it's|there's"
    r"|good luck|interesting|great|cheers|note|understood|got it|easy|tricky|done"
    r"|(?:first|next|now|then)(?=,))\b"
)
_POLAR = re.compile(r"yes|no|是的?|不是|否|да|нет|oui|non|ja|nein|sí", re.I)
_REASON = re.compile(r"(?:because|since|as (?:the|it|there|they|shown|seen)|which|given)\b|因为|由于", re.I)
_CLAUSE = re.compile(r"\b(?:is|are|was|has|have|can|cannot|do|does|it|the|a|you|i|there)\b|n't|\d", re.I)
_STATEMENT = re.compile(r"(?:(?:the|it|there|you|i|they)\b[^,]{0,60}\b(?:is|are|has|can)\b|not |it's )", re.I)
_TURNS = re.compile(r"wait\b|no, |(?:but|however)\b[^.]{0,200}\bso\b", re.I)
_DETAIL = re.compile(r"\(#\d|(?:about|approximately|roughly) \d", re.I)
_LIST = re.compile(r"\[([^\[\]]{1,500})\]")
_BOLD = re.compile(
    r"(?:(\bnot|n't|\bthan|\bof) (?:(?:the|an?|on|to|your) ){0,3})?\*\*([^*\n]{1,200})\*\*(:?)"
)
_HEDGED = re.compile(r"^it(?: is|'s| could be) either\b|\*\* or (?:the |an? )?\*\*", re.I)
_PREMISE = re.compile(r"\b(?:since|because|if|given|while|although)\b[^,.:\n]*\Z", re.I)
_GOES_FURTHER = cues.cue(
    r"^ (?:is|are) (?:too|not)\b|(?:, |[.;] |\n)(?:so|therefore|thus|hence),? (?:the|yes|no)\b"
    r"|[.!]\s+(?:wait|actually)\b"
)
_SENTENCE_END = re.compile(r"(?<=[\w)*\"”])(?<!\.\w)[.!] (?=[^\Wa-z\d])")


def read_phrase(reply: str, question: str = "") -> str | None:
    """The phrase that a reply gives. The question tells which emphasised words merely repeat it."""
    answer = read(reply, _Phrase(question))
    if answer and not reply.isascii():
        whole = without_reasoning(reply)
        if len(whole) < 200 and answer == tidied(cleaned(whole)) and re.search("[、，０-ｚ]", whole):
            return tidied(whole)  # a plain answer keeps its own characters
    return answer


class _Phrase(Kind[str]):
    keys = "a|final|phrase|text|value"
    is_distinct = False

    def __init__(self, question: str):
        # A question that offers a choice holds its own answer.
        self._asked = "" if " or " in question else " ".join(re.findall(r"\w+", question.lower()))

    def same(self, one: str, other: str) -> bool:
        return one.lower() == other.lower()

    def bare(self, text: str) -> str | None:
        if len(text) > 200 or word_count(text) > BARE_WORDS or " or " in text:
            return None
        if _NOT_AN_ANSWER.search(text.lstrip("*<").rstrip("*>")) or _HEADING.search(text):
            return None
        emphasised = _BOLD.findall(text)
        is_alone = len(emphasised) == 1 and not re.search(r"\b(?:not|and|no)\b|,", _BOLD.sub(r"\1", text))
        return _answer(emphasised[0][1] if is_alone else text)

    def sole(self, text: str) -> str | None:
        """A reference counts however long it is. In other words, the scorer would clean signs away."""
        text, item = tidied(text), STRICT.get()
        for own in item.references if item else ():
            if text.casefold() == tidied(own if own.isalnum() else cleaned(own)).casefold():
                return own if _answer(own) else None
        return self.bare(text) if re.fullmatch(r"\w[\w ,.'-]*", text) and not DOUBT.search(text) else None

    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        if not marked and _TURNS.match(rest):
            return False
        gap, is_polar = gap.strip("* "), _POLAR.fullmatch(tidied(answer))
        if _REASON.match(rest) or _DETAIL.match(rest) or ((marked or gap == ",") and rest.startswith("as ")):
            return True
        if gap == ":" or (not gap and not rest.startswith("(")) or cues.OR.match(rest):
            return False
        is_clause = (" " in rest and _CLAUSE.search(rest)) or (word_count(rest) > 2.5 and "," not in rest)
        if gap == ",":
            if marked and re.match(r"[\"']\w+[\"']:", rest):  # JSON that was cut off
                return True
            is_set_apart = marked or (answer.startswith("**") and answer.endswith("**"))
            return bool((is_polar and is_clause) or (is_set_apart and _STATEMENT.match(rest)))
        return bool(is_clause or (marked and (gap != "." or _SENTENCE_END.match(f"a. {rest}", 1))))

    def repeats(self, answer: str, text: str) -> bool:
        return bool(re.search(rf"(?<!not )(?<![a-z]){re.escape(answer)}(?![a-z])", text, re.I))

    def stated(self, text: str, marked: bool = False, outright: bool = False) -> str | None:
        if marked:
            text = _SENTENCE_END.split(text.partition("\n")[0] if text.count("\n") > 20 else text, 1)[0]
            text = re.split(r",? because |, since ", text, maxsplit=1)[0]
        if outright or _HEDGED.search(text) or (marked and " or " in text and not is_sentence(text)):
            return None
        if cues.declines(text) and (word_count(text) > BARE_WORDS or text.startswith("I")):
            return None
        return _answer(self._emphasised(text) or text)

    def _emphasised(self, text: str) -> str | None:
        """The only bold phrase of the text, unless it is a heading, a premise or a step."""
        phrases = {
            tidied(phrase).lower(): phrase
            for denial, phrase, colon in _BOLD.findall(text.replace("**not**", "not"))
            if not (denial not in ("", "of") or colon or _HEADING.search(phrase) or re.search("#|:$", phrase))
            and f" {tidied(phrase).lower()} " not in f" {self._asked} "
        }
        if len(phrases) != 1:
            return None
        before, _, after = text.rpartition(f"**{(phrase := phrases.popitem()[1])}**")
        is_heading = before[-1:] == after[:1] == "\n" and not before.rstrip().endswith(":")
        is_step = _PREMISE.search(before[-200:]) or _GOES_FURTHER.search(after[:2000])
        return None if is_heading or is_step else phrase


def _answer(text: str) -> str | None:
    answer = tidied(text)
    if listed := _LIST.fullmatch(answer):
        answer = ", ".join(map(tidied, listed[1].split(",")))
    return answer if any(character.isalnum() for character in answer) else None
