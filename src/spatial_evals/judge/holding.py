"""Whether a reply holds what a reader says that it answers. A reader may have answered by itself."""

from __future__ import annotations

import re

from spatial_evals.records import Question
from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.kinds.ids import ObjectIds, read_ids
from spatial_evals.scorers.answers.kinds.letters import Letter, read_letter
from spatial_evals.scorers.answers.kinds.numbers import Number, amount, asked_unit, read_number
from spatial_evals.scorers.answers.kinds.phrases import read_phrase
from spatial_evals.scorers.answers.markup import cleaned
from spatial_evals.scorers.answers.words import NUMBER_WORDS, VERBS

_DECIMAL = re.compile(r"-?\d{1,20}(?:\.\d{1,20})?")
_NONE = cues.cue(r"\b(?:no|none|nothing|neither|empty|zero|any)\b|\[\]")
_GRAMMAR = cues.cue(rf"\b(?:{VERBS}|the|it|i|you|there)\b")
_POLAR = ("yes", "no")


def holds(reply: str, said: str, kind: str, question: Question) -> bool:
    """The reply must name the answer by itself: not in a refusal, a denial, a list or alternatives."""
    sentences = cues.sentences(cleaned(reply).replace("**", ""))
    text = "\n".join(sentence for sentence in sentences if not cues.declines(sentence))
    if question.choices or kind == "letter":
        return _holds_choice(text, said, question)
    if kind == "boxes":
        return _holds_objects(text, said)
    if kind == "number" or (asked_unit(question.text) and amount(said)):
        return _holds_number(text, read_number(said, question.text), question)
    return _holds_phrase(text, read_phrase(said) or "", question)


def _holds_choice(text: str, said: str, question: Question) -> bool:
    kind, letter = Letter(question.choices, question.text), read_letter(said, question.choices, question.text)
    listed = {kind.bare(line.removeprefix("- ")) for line in text.split("\n") if line}
    if len(listed) > 1 and None not in listed:  # it only repeats the choices
        return False
    if letter is None or kind.denies(letter, text):
        return False
    return (
        letter in kind.named(text)
        or any(own == letter and _holds_number(text, value, question) for value, own in kind.counts.items())
        or (letter in map(kind.bare, _POLAR) and _speaks_of(text, question))
    )


def _holds_number(text: str, number: float | None, question: Question) -> bool:
    named = Number(asked_unit(question.text), question.text).named(text)
    return number is not None and (number in named or (number == 0 and _says_none(text, question)))


def _holds_objects(text: str, said: str) -> bool:
    numbers, ids = _DECIMAL.findall(said), read_ids(said, many=True)
    if not numbers:
        return "[" in said and bool(_NONE.search(text))
    if ids is None:  # a box
        return set(map(float, numbers)) <= set(map(float, _DECIMAL.findall(text)))
    kind = ObjectIds(many=len(ids) > 1)
    return set(ids) <= {one for some in kind.named(text) for one in some or ()} and not kind.denies(ids, text)


def _holds_phrase(text: str, phrase: str, question: Question) -> bool:
    if phrase.lower() in _POLAR and _speaks_of(text, question):
        return True
    if _words(phrase) == " 0 " and _says_none(text, question):
        return True
    for sentence in cues.sentences(text):
        is_choice = " or " in sentence and " or " not in phrase
        is_list = sentence.isascii() and not _GRAMMAR.search(sentence) and _words(sentence) != _words(phrase)
        affirmed = _words(sentence.replace("n't", " not")).replace(f" not{_words(phrase)}", " ")
        is_found = _words(phrase) in affirmed or (not phrase.isascii() and phrase in sentence)
        if is_found and not (is_choice or is_list or _is_among_many(phrase, sentence)):
            return True
    return False


def _is_among_many(phrase: str, sentence: str) -> bool:
    """As "chair" is in "It is a chair, table, lamp, bed"."""
    entries = [entry for entry in re.split(r", |/", sentence) if entry.count(" ") < 3]
    return len(entries) > 2 + phrase.count(",")


def _says_none(text: str, question: Question) -> bool:
    return bool(_NONE.search(text) and cues.stems(text) & cues.stems(question.text))


def _speaks_of(text: str, question: Question) -> bool:
    """A reply says yes or no without the word by affirming or denying what was asked."""
    asked = cues.stems(question.text)
    return 2 * len(asked & cues.stems(text)) >= len(asked) > 0 and not cues.is_hedged(text)


def _words(text: str) -> str:
    words = (str(NUMBER_WORDS.get(word, word)) for word in re.findall(r"\w+", text.casefold()))
    return f" {' '.join(word for word in words if word not in ('a', 'an', 'the'))} "
