"""``em_guarded``: LEO's refined match without its loopholes. It is the same under every upstream protocol.

An answer is right if it equals a reference, is a telling part of one, or names one in whole words and
commits to it. It does not commit if it offers a rival, is a list, or only repeats the question.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.blanks import is_not_one_letter
from spatial_evals.scorers.memo import memoised
from spatial_evals.scorers.metric import ItemScorer, Metric, Reason, Statistics, warning_about
from spatial_evals.scorers.qa.matching import LEO, UNICODE
from spatial_evals.scorers.qa.normalising import NUMBER_WORDS, is_normal, normalise_leo
from spatial_evals.scorers.qa.reasons import loophole
from spatial_evals.scorers.qa.unicode_words import normalise_unicode

# The words with which questions about rooms are answered, sorted by what they rule out.

# Within a kind the answers exclude each other. Words joined by / mean the same.
_KINDS = {
    "polarity": "yes/true no/false",
    "number": " ".join(NUMBER_WORDS),
    "parity": "odd even",
    "direction": "left right front/forward/ahead behind/back/backward",
    "compass": "north south east west",
    "height": "above/over below/under/beneath/underneath",
    "lid": "up down",
    "opening": "open/opened closed/shut",
    "order": "messy/untidy/cluttered tidy/neat/organized",
    "filling": "empty full/filled",
    "size": "large/big/larger/bigger small/smaller",
    "stature": "tall/taller short/shorter",
    "colour": "black white grey/gray/silver brown beige/tan/cream red orange yellow green blue purple pink",
    "shape": "round/circle/circular square rectangle/rectangular oval triangle/triangular octagon",
    "material": "wood/wooden metal/steel glass plastic leather fabric",
}
_OBJECTS = (
    "armchair backpack bag basket bathtub bed bench bicycle bin blackboard blanket blind board book "
    "bookshelf bottle box bucket cabinet carpet cart chair clock closet clothes computer copier couch "
    "counter crib cup curtain cushion desk dishwasher dispenser door dresser dryer fan fireplace fridge "
    "furnace guitar jacket keyboard ladder lamp laptop machine mailbox mat microwave mirror monitor "
    "nightstand ottoman oven painting piano picture pillow plant poster printer rack radiator refrigerator "
    "rug shelf shoe shower sink sofa stool stove suitcase table telephone television toaster toilet towel "
    "trash trashcan TV wardrobe whiteboard window"
)
_AUXILIARIES = "is are am was were has have had do does did can could would should will may might"
_GRAMMAR = (
    "a an the this that these those it its they them there here i me my you your we our he she his her "
    "of to in on at by for from with as than if which what where who how but so also just some any "
    "be been not cannot near next beside between into onto against side"
)

JOINING_WORDS = frozenset({"and", "or", "maybe", "perhaps", "possibly", "either"})
AUXILIARIES = frozenset(_AUXILIARIES.split())
GRAMMAR_WORDS = AUXILIARIES.union(_GRAMMAR.split())
# Kinds that turn up in any description of a room.
DESCRIPTIVE_KINDS = frozenset({"size", "stature", "colour", "shape", "material", "height"})
# Kinds that can stand before an object in a bare phrase such as "two brown chairs".
ATTRIBUTES = DESCRIPTIVE_KINDS - {"height"} | {"number"}

_KINDS["object"] = " ".join(f"{name}/{name}s/{name}es" for name in _OBJECTS.split())
KIND = {word: kind for kind, meanings in _KINDS.items() for word in meanings.replace("/", " ").split()}
MEANING = {
    word: meaning
    for meanings in _KINDS.values()
    for meaning in meanings.split()
    for word in meaning.split("/")
}


# The match.

LONGEST_ANSWER = 5_000  # characters; anything longer is no answer to a short question
# How many other answers may come before the end of the sentence that names the reference.
_MOST_OTHER_KINDS = 1
_MOST_OTHER_OBJECTS = 6
# How much may stand next to the reference with no grammar in between.
_LONGEST_RUN = 4
_MOST_OBJECTS_IN_RUN = 1
_LONGEST_AFTERTHOUGHT = 7  # words in a later sentence that can still offer a rival
_WARNING_SHARE = 0.1

GuardedRule = Callable[[str, tuple[str, ...], str], bool]  # of an answer, its references and the question
_Words = tuple[str, ...]
_SENTENCE_END = re.compile(r"[.!?]+(?:\s|$)|\n")
# LEO's normaliser would read "let" as "left" and 1.5 as fifteen, and join the words around other marks.
_IGNORED = re.compile(r"\blet\b|[^\w'.]|_|(?<!\d)\.|\.(?!\d)")
_SPELLED_OUT = (("/", " or "), ("’", "'"), ("n't", " not"))
_WORD = re.compile("[a-zA-Z0-9]+")
_EMPTY_WORDS = GRAMMAR_WORDS | JOINING_WORDS
_NEGATIONS = frozenset({"not", "never", "neither", "nor"})
_SEPARATOR = re.compile(r"[,;|\n]")
_BEFORE_PLAIN_NO = frozenset({"is", "are", "has", "have", "with"})


@memoised
def _words(text: str) -> _Words:
    text = text.lower()
    if is_normal(bare := text.rstrip(".?")):
        return tuple(bare.split())
    for mark, words in _SPELLED_OUT:
        text = text.replace(mark, words)
    text = _IGNORED.sub(" ", text).replace(".", "point")
    return tuple(_WORD.findall(normalise_leo(" ".join(text.split()))))


def _find(part: _Words, words: _Words) -> tuple[int, int] | None:
    """Where whole words first spell the part, however they are spaced: "trash can" spells "trashcan"."""
    wanted = "".join(part)
    if wanted not in "".join(words):
        return None
    for start in range(len(words)):
        spelled, end = "", start
        while end < len(words) and wanted.startswith(spelled + words[end]):
            spelled, end = spelled + words[end], end + 1
            if spelled == wanted:
                return start, end
    return None


@memoised
def guarded_match(answer: str, references: tuple[str, ...], question: str = "") -> bool:
    if answer in references:
        return bool(answer.strip())
    if len(answer) > LONGEST_ANSWER or not LEO.compare(answer, references).refined:
        return False
    words = _words(answer.rstrip("."))  # as its sentence is split off below, so that is read once
    if not words:  # of another script, and then LEO's match is equality
        return LEO.compare(answer, references).exact
    truths = [truth for truth in map(_words, references) if truth]
    if words in truths:
        return True
    if not _EMPTY_WORDS.issuperset(words) and any(_is_part(words, truth) for truth in truths):
        return True
    named = [truth for truth in truths if _find(truth, words)]
    if not named:
        return False
    asked = _words(question)
    sentences = (_without(asked, _words(text)) for text in _SENTENCE_END.split(answer))
    reading = _Reading(list(filter(None, sentences)), asked, {word for truth in truths for word in truth})
    return not reading.is_bare_list(answer) and any(map(reading.commits_to, named))


def _is_part(words: _Words, truth: _Words) -> bool:
    span = _find(words, truth)
    return span is not None and not _NEGATIONS.intersection(truth[: span[0]][-1:])


def _without(asked: _Words, sentence: _Words) -> _Words:
    span = _find(asked, sentence) if asked else None
    return sentence[: span[0]] + sentence[span[1] :] if span else sentence


@dataclass(frozen=True, slots=True)
class _Reading:
    """An answer that says more than a reference does."""

    sentences: Sequence[_Words]
    asked: _Words
    accepted: set[str]  # the words of all the references

    def is_bare_list(self, answer: str) -> bool:
        """Whether it has no grammar and is not one phrase, as "two brown chairs" is."""
        words = [word for sentence in self.sentences for word in sentence]
        if not GRAMMAR_WORDS.isdisjoint(set(words) - self.accepted):
            return False
        if any(word in JOINING_WORDS and word not in self.accepted for word in words[1:]):
            return not (self.accepted | JOINING_WORDS).issuperset(words)
        heads = {KIND[word] for word in words if word in KIND} - ATTRIBUTES
        if "polarity" not in heads and any(map(self._is_other_entry, _SEPARATOR.split(answer))):
            return True
        extra = [word for word in words if word not in self.accepted and KIND.get(word) not in ATTRIBUTES]
        has_two_objects = "object" in map(KIND.get, extra) and sum(KIND.get(w) == "object" for w in words) > 1
        adds_answer = any(word in KIND for word in set(words) - self.accepted)
        return len(extra) > 2 or has_two_objects or (adds_answer and (len(heads) > 1 or "polarity" in heads))

    def _is_other_entry(self, entry: str) -> bool:
        """Whether text between commas offers something else, as "globe" does and "probably" does not."""
        words = set(_words(entry)).difference(JOINING_WORDS, self.asked)
        return self.accepted.isdisjoint(_words(entry)) and not all(word.endswith("ly") for word in words)

    def commits_to(self, truth: _Words) -> bool:
        for index, sentence in enumerate(self.sentences):
            if span := _find(truth, sentence):
                before, after = sentence[: span[0]][::-1], sentence[span[1] :]
                if _NEGATIONS.intersection(before[:1]) or self._is_one_of_several(before, after):
                    continue
                statement = tuple(word for earlier in self.sentences[: index + 1] for word in earlier)
                afterthoughts = [s for s in self.sentences[index + 1 :] if len(s) <= _LONGEST_AFTERTHOUGHT]
                has_rival = any(self._has_rival(words, truth) for words in (statement, *afterthoughts))
                return not has_rival and not self._is_list(statement)
        return False

    def _is_one_of_several(self, *sides: _Words) -> bool:
        """Whether the words around the reference, as far as any grammar, are alternatives or a list."""
        run = {word for side in sides for word in takewhile(lambda word: word not in GRAMMAR_WORDS, side)}
        new = run - self.accepted - JOINING_WORDS - set(self.asked)
        objects = sum(KIND.get(word) == "object" for word in new)
        return "or" in run or len(new) > _LONGEST_RUN or objects > _MOST_OBJECTS_IN_RUN

    def _has_rival(self, words: _Words, truth: _Words) -> bool:
        """Whether a word excludes the reference: "right" excludes "left", and "yes" excludes "two"."""
        kinds = {KIND.get(word) for word in truth} - {"object"}
        if AUXILIARIES.isdisjoint(self.asked[:1]):  # the question does not invite a yes or a no
            kinds.add("polarity")
        allowed = {MEANING.get(word) for word in self.accepted}
        # "The lamp on your left is behind you" quotes the question, unless that offered the choice.
        quotes = set() if _find(truth, self.asked) else set(pairwise(self.asked))
        for before, word, after in zip(("", *words), words, (*words[1:], ""), strict=False):
            if word not in KIND or KIND[word] not in kinds or MEANING[word] in allowed:
                continue
            is_quoted = not quotes.isdisjoint([(before.replace("your", "my"), word), (word, after)])
            if not is_quoted and not (word == "no" and before in _BEFORE_PLAIN_NO and "yes" not in truth):
                return True
        return False

    def _is_list(self, statement: _Words) -> bool:
        known = self.accepted.union(self.asked)
        joined = [word for word in statement if word not in JOINING_WORDS]
        if any(_clash(*pair) and not known.issuperset(pair) for pair in pairwise(joined)):
            return True
        given = {MEANING.get(word) for word in known}
        others = {
            MEANING[word]: KIND[word] for word in statement if word in KIND and MEANING[word] not in given
        }
        objects = sum(kind == "object" for kind in others.values())
        kinds = set(others.values()) - DESCRIPTIVE_KINDS - {"object"}
        return objects > _MOST_OTHER_OBJECTS or len(kinds) > _MOST_OTHER_KINDS


def _clash(first: str, second: str) -> bool:
    """Whether two words are answers to different questions and form no phrase, as in "left two"."""
    kinds = {KIND.get(first), KIND.get(second)}
    return len(kinds) == 2 and kinds.isdisjoint({None, "object"}) and not kinds <= ATTRIBUTES


def guarded_unicode_match(answer: str, references: tuple[str, ...], question: str = "") -> bool:
    """Signs and decimals count. The word lists are English, so other scripts need an exact match."""
    if UNICODE.compare(answer, references).exact:
        return True
    words = set(normalise_unicode(answer).split())
    near = tuple(
        text
        for text in references
        if UNICODE.compare(answer, (text,)).refined
        and words.issuperset(word for word in normalise_unicode(text).split() if word[-1].isdigit())
    )
    is_english = all(
        word.isascii() or not word[0].isalpha()
        for text in (answer, *near)
        for word in normalise_unicode(text).split()
    )
    return bool(near) and is_english and guarded_match(answer, near, question)


def is_guarded_match(item: Item, prediction: Prediction, rule: GuardedRule = guarded_match) -> bool:
    if not prediction.ok or is_not_one_letter(item, prediction.answer):
        return False
    return rule(prediction.answer, item.references, item.question.text)


class GuardedScorer(ItemScorer):
    """``protocol`` names the one whose ``em_refined`` the warning concerns."""

    metrics = (
        Metric.mean(
            "em_guarded",
            meaning="Our refined match without its loopholes: blank answers, parts of words, rival answers "
            "and lists are wrong.",
        ),
    )

    def __init__(self, protocol: str = "leo", rule: GuardedRule = guarded_match):
        self._protocol = protocol
        self._rule = rule

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        return {"em_guarded": int(is_guarded_match(item, prediction, self._rule))}

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        if statistics.get("em_refined") and statistics.get("em_guarded") == 0:
            yield loophole(prediction.answer, item.references, LONGEST_ANSWER)

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        refined = [row for row in rows if row.get("em_refined")]
        doubtful = sum(not row["em_guarded"] for row in refined)
        if doubtful <= _WARNING_SHARE * len(refined):
            return []
        owed, total = 100 * doubtful / len(rows), 100 * len(refined) / len(rows)
        text = (
            f"Under the protocol {self._protocol}, em_refined owes {owed:.1f} of its {total:.1f} points to "
            "loopholes, such as parts of words, rival answers or lists. Report em_guarded beside it."
        )
        return [warning_about(["em_refined"], text)]
