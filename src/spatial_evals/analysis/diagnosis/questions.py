"""What a question asks and what an answer says, by rules for English."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from spatial_evals.records import Item, without_letter
from spatial_evals.scorers.answers.words import BARE_WORDS, NUMBER_WORDS
from spatial_evals.scorers.qa.guarded import KIND, MEANING

# Anticlockwise from ahead, in eighths of a turn.
DIRECTIONS = ("front", "front-left", "left", "back-left", "back", "back-right", "right", "front-right")
_SIDES = {"front": "front", "behind": "back", "left": "left", "right": "right"}
_FILLERS = frozenset("a an the to on in at my your me you of its side hand turn go is it".split())  # noqa: SIM905
_USUAL = 0.02
_NUMBERS = NUMBER_WORDS | {"none": 0}
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_LETTER = re.compile(r"\(?([A-Za-z])(?:[.):](?: |$)|$)")


class Value(NamedTuple):
    """An answer in one spelling. Those of one ``kind``, such as colours, are each other's rivals."""

    text: str = ""
    kind: str = ""
    number: float = math.nan


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.lower()))


def usual_wordings(references: Iterable[str]) -> set[tuple[str, ...]]:
    """The phrases, such as "to the left", in which these references commonly give a direction or the like."""
    values = [(words_of(text), value_of(text).kind, times) for text, times in Counter(references).items()]
    kinds: Counter[str] = Counter()
    for _, kind, times in values:
        kinds[kind] += times
    return {words for words, kind, times in values if kind and times >= _USUAL * kinds[kind]}


def value_of(text: str, wordings: Collection[tuple[str, ...]] | None = None) -> Value:
    """With ``wordings``, no other phrase stands for a bare word, as a scorer would not take it for one."""
    words = words_of(text)
    if not words or len(words) > BARE_WORDS + 1:
        return Value(" ".join(words) or text.strip())
    numbers = [int(w) if w.isdecimal() else _NUMBERS[w] for w in words if _is_count(w)]
    if len(numbers) == 1 and _is_count(words[0]) and len(words) < BARE_WORDS and "-" not in text[:1]:
        return Value(str(numbers[0]), "number", numbers[0])
    core = [word for word in words if word not in _FILLERS or len(words) == 1]
    meanings = [MEANING.get(word, word).partition("/")[0] for word in core]
    if len(core) == len(words) or wordings is None or words in wordings:
        if (side := "-".join(_SIDES.get(word, "?") for word in meanings)) in DIRECTIONS:
            return Value(side, "direction")
        if len(core) == 1 and (kind := KIND.get(core[0], "object")) != "object":
            return Value(meanings[0], kind)
    return Value(" ".join(word for word in words if word not in ("a", "an", "the")) or words[0])


def _is_count(word: str) -> bool:
    return word in _NUMBERS or (word.isdecimal() and len(word) < 10)


def opposite(text: str, one: str, other: str) -> str:
    """The text with the two words exchanged."""
    return re.sub(rf"\b(?:({one})|{other})\b", lambda found: other if found[1] else one, text)


def letter_of(text: str) -> str:
    found = _LETTER.match(text.strip())
    return found[1].upper() if found else ""


def option_text(text: str, choices: Sequence[str]) -> str:
    """The text of the option that a letter names. Any other text stays."""
    at = ascii_uppercase.find(letter_of(text) or "?") if choices else -1
    if not 0 <= at < len(choices):
        return text
    return without_letter(choices[at]) if letter_of(choices[at]) == ascii_uppercase[at] else choices[at]


def measured(item: Item, answer: str) -> tuple[Value, Value] | None:
    """The reference and the answer in one unit, where the reference is a length, an area or the like."""
    from spatial_evals.scorers.qa.quantities import Target, Tolerance  # its patterns are slow to compile

    if not (target := Target.of(item, Tolerance(0))):
        return None
    truth, given = target.ranges[0][0], target.read(answer[:100], in_prose=False)
    said = Value(given, "measure", float(given)) if given else Value(answer.strip())
    return Value(f"{truth:g}", "measure", truth), said


# Skills. The first rule that fits the question decides. Those with "=" go by the kind of the reference.

MEASURES = frozenset({"area", "size", "distance"})
_YES_OR_NO = r"(?:^|[,;.] )(?:is|are|am|was|do|does|did|can|could|will|would|should|has|have)\b"
_RULES = {
    "route": r"\bnavigate\b|\broute\b",
    "order": r"\bappearance order\b|\bin (?:what|which) order\b",
    "area": r"\bsquare (?:met|f[eo])|\bwhat(?: is|'s) the (?:floor )?area\b",
    "size": r"\bhow (?:big|large|tall|long|wide|high|deep)\b|\bwhat(?: is|'s)? (?:the )?"
    r"(?:size|length|height|width)\b",
    "distance": r"\bhow (?:far|close)\b|\bdistance\b|\b(?:closer|nearer|f[au]rther) (?:to|from|away)\b"
    r"|\bwhich\b.*\bis (?:the )?(?:closer|closest|nearest|f[au]rthest)\b",
    "counting": r"=parity|\bhow many\b|\b(?:number|amount|count) of\b"
    r"|\b(?:more|fewer|less) \w+.* (?:or|than)\b",
    "colour": r"\b(?:wh\w+|the|same|different) colou?r|\bcolou?rs? (?:of|is|are)\b|\bor\b.*=colour",
    "shape": r"\bshaped?\b|\bor\b.*=shape",
    "material": r"\bmaterial\b|\bmade (?:out )?(?:of|from)\b|=material",
    "direction": r"=direction|=compass|\b(?:which|what) (?:direction|way|side)\b",
    "place": r"\bwhere\b(?! (?:i|you|we|am i \w+ing)\b)|\bcoordinates?\b|\bwhat (?:part|corner|end) of\b",
    "visibility": rf"{_YES_OR_NO}.*\b(?:see|visible|seen|watch)\b",
    "reach": r"(?:^|[,;.] )(?:can|could|(?:would|will|do|am) i (?:need|have to|be able|able))\b",
    "existence": r"\b(?:is|are) there\b.*=polarity|^do(?:es)? .*\bhave\b.*=polarity",
    "state": r"=(?:opening|order|filling|lid)|\bon or off\b|\boff or on\b",
    "yes or no": r"=polarity",
    "attribute": r"=(?:colour|shape|size|stature)|^how\b|^(?:is|are) (?!there).* or ",
    "object": r"\b(?:what|which|whats)\b|\bis there\b",
}
_DESCRIPTION_RULES = {
    "direction": r"\b(?:left|right|behind|front|back|facing|leftmost|rightmost)\b",
    "distance": r"\b(?:clos|near|f[au]rth)(?:er|est)\b|\bfar\b",
    "height": r"\b(?:above|below|under|underneath|beneath|on top|over|support\w*|higher|lower)\b",
    "neighbours": r"\b(?:between|middle|next to|beside|near|close to|by|corner|against)\b",
}
_COMPILED = [
    {name: re.compile(rule, re.S) for name, rule in rules.items()} for rules in (_RULES, _DESCRIPTION_RULES)
]
_ASKED_SIDES = {
    "front": re.compile(r"\b(?:in front|ahead) of me\b"),
    "left": re.compile(r"\bmy (?:\w+ )?left\b"),
    "back": re.compile(r"\bbehind me\b|\bmy back\b"),
    "right": re.compile(r"\bmy (?:\w+ )?right\b"),
}
_LONGEST = 600  # characters of a question that the rules read


def skill_of(text: str, reference: Value | None) -> str:
    """Without a reference, the text describes an object that is to be found."""
    text = f"{text[:_LONGEST].strip().lower()} ={reference.kind if reference else ''}"
    return next((name for name, rule in _COMPILED[reference is None].items() if rule.search(text)), "other")


def side_asked(text: str, reference: Value) -> float:
    """The angle from ahead, anticlockwise, at which the words put what is asked about, or NaN."""
    sides = [side for side, rule in _ASKED_SIDES.items() if rule.search(text[:_LONGEST].lower())]
    if reference.kind == "direction":
        sides = [reference.text]
    return math.remainder(45 * DIRECTIONS.index(sides[0]), 360) if len(sides) == 1 else math.nan
