"""Answers that are object ids. The empty tuple says that no object fits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.kinds.lists import NOTHING, in_unreadable_lists, on_one_line
from spatial_evals.scorers.answers.markup import tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.statements import IDENTIFIED, Claim, Stated

Ids = tuple[int, ...]

_GRAMMAR = f"{cues.GRAMMAR}|{cues.ROLES}|next|best|closest|rather"
_COUNTING = (
    "steps?|frames?|views?|figures?|see|found|find|contains?|shows?|lists?|only|all|these"
    "|those|the|about|approximately|roughly|top|first|last|other|total|least|most|[xyz]"
)
_NAME = rf"(?!(?:{_GRAMMAR}|{_COUNTING})\b)[a-z]{{2,20}}"
_TAG = r"(?:(?:objects?|obj|items?|instances?|id of(?= \d)|identifier|ids?|index|number)[ _:=-]{0,3}|#){1,4}"
_WITH_ID = r"with (?:the |an? )?(?=(?:object[ _])?id|number|index)"
_UNIT = r" ?(?:[%°]|(?:[cm]?m|met(?:er|re)s?|units?|degrees|o'clock|x|st|nd|rd|th|d)\b)"
# The scene graph writes "#3 office chair" and a picture's tag "3 office chair", and models answer in kind.
_ONE = cues.cue(
    rf"(?:the )?(?:{_NAME} ){{0,3}}?(?:{_WITH_ID})?[(<]?(?P<tag>{_TAG})?"
    rf"(?:{_NAME}_)?(?P<id>\d{{1,9}})(?!{_UNIT})"
    rf"(?:\.0)?[)>号]?(?P<name>(?: {_NAME}){{1,3}})?(?: \([a-z ]{{1,60}}\))?"
)
_SEPARATOR = re.compile(r",? and |[,;] ?|(?<=\d) (?=#?\d)", re.I)
_NUMBER = r"-?\d{1,20}(?:\.\d{1,20})?"
_PLACE = (
    rf"\({_NUMBER}(?:, ?{_NUMBER}){{2}}\)|\[ ?[\[(][^a-z\n]{{0,300}}?[\])] ?\]"
    r"|[\[(][-\d, ]{0,60}\.\d[-\d., ]{0,200}[\])]"
)
_MENTION = cues.cue(
    rf"(?P<nothing>{NOTHING.pattern})|(?P<place>{_PLACE})|(?P<list>\[[^\[\]\n]{{0,8000}}\])"
    rf"|(?P<tag>(?<![a-z])(?:{_WITH_ID})?<?{_TAG})?(?<![\d.])(?(tag)|(?<![a-z-]))"
    rf"(?P<id>\d{{1,9}})(?!\d|\.\d|{_UNIT})(?:>| ?号)?"
)
_AFTER_NAME = re.compile(rf"\b{_NAME}[ _]\(?$", re.I)
_AMOUNT = cues.cue(
    rf"\b(?:(?!only)(?:{_COUNTING})|there (?:is|are))[ :=]{{1,3}}$"
    r"|\b(?:distance|height|width|size|count|number of|score|confidence)\b[^,.]{0,30}$"
)
_RANGE = re.compile(r"(?:[-–]| through | to )#?\d{1,9}(?![.\d])")
_BEFORE_GRAMMAR = re.compile(rf"(?! [a-z])| (?:{_GRAMMAR})\b", re.I)
# In "stool 2 with ID=1" the first number only counts the stools.
_ORDINAL = re.compile(r",? \(?(?:with |whose )?(?:the |an? )?(?:object )?id\b(?: is|[ :=#]){1,3}\d", re.I)
_SINGLED = r"\b(?:(?:clos|near|f[au]rth|larg|bigg|small|tall|short|high|low|long)e(?:st|r)|\w+most|only)\b"
_SINGLED_OUT = cues.cue(rf"\)?(?: \w+){{0,2}}? (?:is|has|stands|sits|lies|hangs)(?: \w+){{0,3}}? {_SINGLED}")
_DESCRIBED = cues.cue(r"\)?(?: \w+){0,2}? is the one \w|\)? is the (?:\w+ ){4}")
_APPOSED = cues.cue(r"(\bis the (?:\w+ ){0,2}\w+), (?=(?:object|id) #?\d+[.,])")  # "is the sink, ID 17."
_THE_TARGET = r"(?:i \w+ )?(?:it|that)(?: would)?|the (?:requested )?object|the (?:left|right|middle) \w+"
PROPOSAL_TOKEN = re.compile(r"<OBJ\d{1,9}>|\bOBJ0\d\d\b", re.I)  # as Chat-Scene names its own proposals


def read_ids(reply: str, many: bool = False, prose: bool = True) -> Ids | None:
    """The ids that a reply gives: exactly one, unless ``many`` objects may fit."""
    ids = read(reply, ObjectIds(many), prose)
    return ids if many or (ids and len(ids) == 1) else None


class ObjectIds(Stated[Ids]):
    keys = (
        "(?:(?:predicted|pred|selected|chosen|matching|matched|target|best|final|answer|correct|referred) )?"
        "(?:(?:object|obj|instance|target) ?)?(?:ids?|objects?|targets?|match(?:es)?|list|index|choice|best)"
    )

    def __init__(self, many: bool):
        self.many = many

    def prepared(self, text: str) -> str:
        lines = on_one_line(_APPOSED.sub(r"\1 ", text)).split("\n")  # ids on successive lines make one list
        if not 1 < len(lines) < 2000:
            return "\n".join(lines)
        merged = []
        for is_ids, run in groupby(lines, lambda line: "[" not in line and bool(self.bare(line))):
            group = list(run)
            ids = dict.fromkeys(n for line in group for n in self.bare(line) or ()) if is_ids else {}
            merged += [str(list(ids))] if is_ids and len(group) > 1 else group
        return "\n".join(merged)

    def same(self, one: Ids, other: Ids) -> bool:
        return set(one) == set(other)

    def bare(self, text: str) -> Ids | None:
        text = tidied(text.removeprefix("- "))
        if NOTHING.fullmatch(text) or text.lower() in ("none", "nothing"):
            return ()
        if re.search(r"\d, ?-?\d[^\]]{0,60}\], ?\[", text) or text.count("[") != text.count("]"):
            return None  # a box, or a list that was cut off
        is_list = text.startswith("[")
        if text[:1] in "[{(" and text[-1:] in "]})" and not re.fullmatch(r"\(\d+(?:, ?\d+){2}\)", text):
            text = re.sub(r"[\[\]{}\"']", "", text[1:-1]).strip(" ,")
        ids = []
        for part in _SEPARATOR.split(text):
            found = _ONE.fullmatch(part)
            # Without "#" a plural may be a count, as in "2 chairs".
            if not found or (re.search("[^s]s$", found["name"] or "") and not (found["tag"] or is_list)):
                return None
            ids.append(int(found["id"]))
        return tuple(ids)

    def sole(self, text: str) -> Ids | None:
        ids = self.bare(text)
        return None if ids and re.search(r"[a-z]|<(?!.*>)", re.sub(f"{_TAG}|and", "", text.lower())) else ids

    def claim(self, before: str, after: str) -> Claim:
        subject = before[: found.start()].strip() if (found := IDENTIFIED.search(before)) else ""
        if _SINGLED_OUT.match(after) or re.search(rf"{_SINGLED}|^(?:the )?(?:object ?)?id\b", subject, re.I):
            return Claim.ASKED
        # "The window is #3" finds a landmark. A target takes more words, or none.
        is_target = subject.count(" ") > 2 or bool(re.fullmatch(_THE_TARGET, subject, re.I))
        is_target |= before.count(" ") < 2 and bool(re.fullmatch(r" (?:next to|by|near|beside)[\w ]*", after))
        return Claim.PLAIN if is_target or _DESCRIBED.match(after) else Claim.NAMED

    def mentions(self, text: str) -> Iterator[tuple[int, int, Ids | None]]:
        damaged = in_unreadable_lists(text, self.bare)
        for found in _MENTION.finditer(text):
            start, end = found.span()
            before = text[max(start - 50, 0) : start]
            if found["nothing"]:
                yield start, end, None if start in damaged else ()
            elif found["list"] and (ids := self.bare(found["list"])):
                is_whole = start not in damaged and (self.many or len(ids) == 1)
                yield start, end, ids if is_whole else None
            elif found["id"] and not _ORDINAL.match(text, end):
                is_name = _AFTER_NAME.search(before) or _BEFORE_GRAMMAR.match(text, end)
                if found["tag"] or (is_name and not _AMOUNT.search(before)):
                    is_part = start in damaged or _RANGE.match(text, end)
                    yield start, end, None if is_part else (int(found["id"]),)
