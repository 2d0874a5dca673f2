"""Answers that are boxes: two corners, six numbers in the corners' order, or a named centre and size."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from spatial_evals.scorers.answers.conclusions import Mentioned
from spatial_evals.scorers.answers.kinds.lists import NOTHING, in_unreadable_lists, on_one_line
from spatial_evals.scorers.answers.markup import tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.traces import without_reasoning

Corners = tuple[tuple[float, ...], tuple[float, ...]]
Boxes = tuple[Corners, ...]

_NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:e[-+]?\d{1,3})?"
_NEXT = rf"(?: ?, ?| ){_NUMBER}"
_POINT = rf"[\[(] ?{_NUMBER}(?:{_NEXT}){{2}},? ?[\])]"
_IS = r"(?:[ _](?:corner|point|xyz))?[\"'* ]{0,3}(?:[:=]|is|at|of)?[* ]{0,3}"
_THEN = r"[,;]?(?: and| with)?[\s\"'*-]{0,6}(?:(?:the|its|a) )?"
_NAMED_POINT = re.compile(rf"\b(min|max|cent|size|dimension|extent)[a-z]{{0,4}}{_IS}({_POINT})", re.I)
_NAMED_PAIR = re.compile(rf"{_NAMED_POINT.pattern}{_THEN}{_NAMED_POINT.pattern}", re.I)
_BOUND = re.compile(rf"\b([xyz]_?m(?:in|ax)|m(?:in|ax)_?[xyz]){_IS}({_NUMBER})", re.I | re.A)
_BOUNDS = re.compile(rf"{_BOUND.pattern}(?:{_THEN}{_BOUND.pattern}){{5}}", re.I | re.A)
_CORNERS = rf"[\[(] ?{_POINT} ?,? ?{_POINT},? ?[\])]|(?:from )?{_POINT}(?:,? | to |,){_POINT}"
_SIX = rf"[\[(] ?{_NUMBER}(?:{_NEXT}){{5}} ?[\])]"
_BOX = re.compile(f"{_CORNERS}|{_SIX}", re.I)
_BETWEEN = re.compile(r"(?:[\[\], ;]|and)*")
_MENTION = re.compile(rf"(?P<nothing>{NOTHING.pattern})|(?:\[ ?)?(?:{_BOX.pattern})(?: ?\])?", re.I)
_OTHER_FORMAT = re.compile(r"\bcent(?:er|re)|\b[cd]_?x\b|\bwidth\b|\bz, ?[wlh]\b|\bx_?min, ?x_?max\b", re.I)
_NO_CORNERS = re.compile(r"(?<!from )[\[(]cent(?:er|re)(?:,| and) ?(?:size|dimensions|extents?)[\])]", re.I)


def read_boxes(reply: str, many: bool = False, prose: bool = True) -> Boxes | None:
    """The boxes that a reply gives, unchecked: exactly one, unless ``many`` objects may fit."""
    if _NO_CORNERS.search(without_reasoning(reply)):
        return None
    # Six numbers are in the order that was asked for, unless the reply speaks of another.
    boxes = read(reply, _Boxes(many, takes_six=not _OTHER_FORMAT.search(reply)), prose)
    return boxes if many or (boxes and len(boxes) == 1) else None


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, text, re.I)]


def _from_named_points(found: re.Match[str]) -> str:
    points = {found[at].lower(): _numbers(found[at + 1]) for at in (1, 3)}
    if points.keys() == {"min", "max"}:
        return str([points["min"], points["max"]])
    centre = points.pop("cent", None)
    if centre is None or len(points) != 1 or points.keys() & {"min", "max"}:
        return found[0]
    (size,) = points.values()
    return str([[round(c + sign * s / 2, 9) for c, s in zip(centre, size, strict=True)] for sign in (-1, 1)])


def _from_bounds(found: re.Match[str]) -> str:
    bounds = {frozenset(name.lower()) - {"_"}: float(number) for name, number in _BOUND.findall(found[0])}
    if len(bounds) < 6:
        return found[0]
    return str([[bounds[frozenset(end + axis)] for axis in "xyz"] for end in ("min", "max")])


class _Boxes(Mentioned[Boxes]):
    keys = (
        "(?:(?:predicted|pred|target|final) )?(?:bounding ?|b|3d )?(?:box(?:es)?|aabb|corners)(?: ?3d)?"
        "|objects|matches"
    )

    def __init__(self, many: bool, takes_six: bool):
        self.many = many
        self._takes_six = takes_six

    def prepared(self, text: str) -> str:
        """Every box as two corners. A centre and a size count only where the reply gives no corners."""
        text = _BOUNDS.sub(_from_bounds, on_one_line(text))
        has_corners = re.search(_CORNERS, text)
        text = _NAMED_PAIR.sub(
            lambda found: (
                found[0] if has_corners and "cent" in found[0].lower() else _from_named_points(found)
            ),
            text,
        )
        return re.sub(r"(?<=\]\])\n(?:- )?(?=\[\[)", ", ", text)

    def joined(self, values: Sequence[Boxes]) -> Boxes | None:
        return tuple(box for value in values for box in value) if self.many else super().joined(values)

    def bare(self, text: str) -> Boxes | None:
        text = tidied(text.removeprefix("- "))
        if NOTHING.fullmatch(text) or text.lower() in ("none", "nothing"):
            return ()
        if re.fullmatch(_SIX, f"[{text}]", re.I):
            text = f"[{text}]"
        if not _BETWEEN.fullmatch(_BOX.sub("", text)) or text.count("[") != text.count("]"):
            return None
        return self._boxes(text) or None

    def mentions(self, text: str) -> Iterator[tuple[int, int, Boxes | None]]:
        damaged = in_unreadable_lists(text, self.bare)
        for found in _MENTION.finditer(text):
            boxes = () if found["nothing"] else self._boxes(found[0]) or None
            yield found.start(), found.end(), None if found.start() in damaged else boxes

    def _boxes(self, text: str) -> Boxes:
        found = _BOX.findall(text)
        is_corners = [not re.fullmatch(_SIX, box, re.I) for box in found]
        # More than two points in a row may be eight corners.
        is_paired = len(found) == 1 or all(
            box[1:].lstrip()[0] in "[(" or not c for box, c in zip(found, is_corners, strict=True)
        )
        if not is_paired or not (self._takes_six or all(is_corners)):
            return ()
        return tuple((tuple(numbers[:3]), tuple(numbers[3:])) for numbers in map(_numbers, found))
