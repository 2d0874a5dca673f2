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
_CLAUSE = cues.cue(r"[,;:] | (?:but|and|so|because|while|although) ")
_NEGATION = cues.cue(r"n't\b|\b(?:not|no|cannot|never|neither|nor|none|nothing)\b")
_ENTRY = re.compile(r"[,;] (?:and )?|/| and ")
_AUXILIARY = cues.cue(VERBS)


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
    if letter is None or kind.denies(letter, text) or kind.is_list(text):
        return False
    return (
        letter in kind.named(text)
        or any(own == letter and _holds_number(text, value, question) for value, own in kind.counts.items())
        or any(letter == kind.bare(word) and _may_mean(word, text, question) for word in _POLAR)
    )


def _holds_number(text: str, number: float | None, question: Question) -> bool:
    kind = Number(asked_unit(question.text), question.text)
    if number == 0 and _says_none(text, question):
        return True
    is_named = number is not None and number in kind.named(text) and not kind.is_list(text)
    return is_named and not all(_NEGATION.search(before) for before in _leads(text, number, kind))


def _leads(text: str, number: float | None, kind: Number) -> list[str]:
    """The start of each clause that names the number, up to it."""
    starts = (start for start, _, value in kind.mentions(text) if value == number)
    return [_CLAUSE.split(text[:start].rpartition("\n")[2])[-1] for start in starts]


def _holds_objects(text: str, said: str) -> bool:
    numbers, ids = _DECIMAL.findall(said), read_ids(said, many=True)
    if not numbers:
        return "[" in said and bool(_NONE.search(text))
    if ids is None:  # a box
        return set(map(float, numbers)) <= set(map(float, _DECIMAL.findall(text)))
    kind = ObjectIds(many=len(ids) > 1)
    is_named = set(ids) <= {one for some in kind.named(text) for one in some or ()}
    is_list = kind.is_list(text) or len(kind.bare(text) or ()) > 1
    return is_named and not kind.denies(ids, text) and (kind.many or not is_list)


def _holds_phrase(text: str, phrase: str, question: Question) -> bool:
    if (word := phrase.lower()) in _POLAR:  # "no way of knowing" is not the answer "no"
        return bool(re.search(rf"\b{word}\b(?! ?[\w-])", text, re.I)) or _may_mean(word, text, question)
    if _words(phrase) == " 0 " and _says_none(text, question):
        return True
    for sentence in cues.sentences(text):
        is_choice = " or " in sentence and " or " not in phrase
        is_list = sentence.isascii() and not _GRAMMAR.search(sentence) and _words(sentence) != _words(phrase)
        is_found = _affirms(sentence, phrase) or (not phrase.isascii() and phrase in sentence)
        if is_found and not (is_choice or is_list or _is_among_many(phrase, sentence)):
            return True
    return False


def _affirms(sentence: str, phrase: str) -> bool:
    """Whether the phrase stands in whole words, with no negation before it in its clause."""
    words = r"\W+(?:(?:an?|the)\W+)?".join(map(re.escape, _words(phrase).split()))
    text = re.sub(r"\w+", lambda word: str(NUMBER_WORDS.get(word[0], word[0])), sentence.casefold())
    found = re.finditer(rf"(?<![\w-]){words}(?!\w|-(?!hand|colou?red|shaped))", text) if words else ()
    return any(not _NEGATION.search(_CLAUSE.split(text[: one.start()])[-1]) for one in found)


def _is_among_many(phrase: str, sentence: str) -> bool:
    """As "chair" is in "It is a chair, table, lamp, bed"."""
    entries = [entry for entry in _ENTRY.split(sentence) if entry.count(" ") < 3]
    return len(entries) > 1 + len(_ENTRY.split(phrase))


def _says_none(text: str, question: Question) -> bool:
    return bool(_NONE.search(text) and cues.stems(text) & cues.stems(question.text))


def _may_mean(polar: str, text: str, question: Question) -> bool:
    """Without the word, yes is said by affirming what was asked, and no by saying something else of it."""
    asked = cues.stems(question.text)
    if not asked or cues.is_hedged(text):
        return False
    affirmed = [sentence for sentence in cues.sentences(text) if not _NEGATION.search(sentence)]
    if polar == "yes":
        return 2 * len(asked & cues.stems(" ".join(affirmed))) > len(asked)
    claim = {word for word in _words(question.text).split() if not _AUXILIARY.fullmatch(word)}
    is_affirmed = any(claim <= set(_words(sentence).split()) for sentence in affirmed)
    return 2 * len(asked & cues.stems(text)) >= len(asked) and not is_affirmed


def _words(text: str) -> str:
    words = (str(NUMBER_WORDS.get(word, word)) for word in re.findall(r"\w+", text.casefold()))
    return f" {' '.join(word for word in words if word not in ('a', 'an', 'the'))} "
