"""Answers that are boxes: two corners, a named centre and size, or six numbers in a known format."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spatial_evals.scorers.answers.kinds.lists import NOTHING, in_unreadable_lists, on_one_line
from spatial_evals.scorers.answers.markup import tidied
from spatial_evals.scorers.answers.reading import read
from spatial_evals.scorers.answers.statements import Claim, Stated
from spatial_evals.scorers.answers.traces import without_reasoning
from spatial_evals.scorers.boxes.geometry import CENTER_SIZE, CORNERS, corners_of

Corners = tuple[tuple[float, ...], tuple[float, ...]]
Boxes = tuple[Corners | tuple[float, ...], ...]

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
_SAYS_CORNERS = re.compile(r"\bcorners?\b|\b[xyz]_?m(?:in|ax)\b", re.I)
_NAMES_BOX = re.compile(r"(?<!'s )\b(?:box(?:es)?|corners)\b|'s bounding|^it has $|^giving $", re.I)
_POINTS = re.compile(rf"{_POINT}(?: ?,? ?{_POINT})+", re.I)


def read_boxes(
    reply: str, many: bool = False, prose: bool = True, box_format: str | None = CORNERS
) -> Boxes | None:
    """The boxes that a reply gives, unchecked: exactly one, unless ``many`` objects may fit.

    Each is two corners, but six numbers stay as they are where ``box_format`` is None.
    """
    if box_format != CENTER_SIZE and _NO_CORNERS.search(without_reasoning(reply)):
        return None
    # A reply that speaks of another format has not kept to this one.
    departs = box_format and (_OTHER_FORMAT if box_format == CORNERS else _SAYS_CORNERS).search(reply)
    boxes = read(reply, _Boxes(many, None if departs else box_format, takes_six=not departs), prose)
    return boxes if many or (boxes and len(boxes) == 1) else None


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, text, re.I)]


def _from_named_points(found: re.Match[str], has_corners: bool) -> str:
    points = {found[at].lower(): _numbers(found[at + 1]) for at in (1, 3)}
    if points.keys() == {"min", "max"}:
        return str([points["min"], points["max"]])
    centre = points.pop("cent", None)
    if has_corners or centre is None or len(points) != 1 or points.keys() & {"min", "max"}:
        return found[0]
    (size,) = points.values()
    return str([[round(n, 9) for n in corner] for corner in corners_of(centre + size, CENTER_SIZE)])


def _from_rows(found: re.Match[str]) -> str:
    numbers = _numbers(found[0])
    return str(corners_of(numbers, CENTER_SIZE))[1:-1] if len(numbers) == 6 else found[0]


def _from_bounds(found: re.Match[str]) -> str:
    bounds = {frozenset(name.lower()) - {"_"}: float(number) for name, number in _BOUND.findall(found[0])}
    if len(bounds) < 6:
        return found[0]
    return str([[bounds[frozenset(end + axis)] for axis in "xyz"] for end in ("min", "max")])


class _Boxes(Stated[Boxes]):
    keys = (
        "(?:(?:predicted|pred|target|final) )?(?:bounding ?|b|3d )?(?:box(?:es)?|aabb|corners)(?: ?3d)?"
        "|objects|matches"
    )

    def __init__(self, many: bool, box_format: str | None, takes_six: bool):
        self.many = many
        self._format = box_format
        self._takes_six = takes_six

    def prepared(self, text: str) -> str:
        """Every box as two corners. A centre and a size count only where the reply gives no corners."""
        text = on_one_line(text)
        if self._format == CENTER_SIZE:
            text = _POINTS.sub(_from_rows, text)
        text = _BOUNDS.sub(_from_bounds, text)
        has_corners = bool(re.search(_CORNERS, text))
        text = _NAMED_PAIR.sub(lambda found: _from_named_points(found, has_corners), text)
        return re.sub(r"(?<=\]\])\n(?:- )?(?=\[\[)", ", ", text)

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

    def claim(self, before: str, after: str) -> Claim:
        return Claim.PLAIN if _NAMES_BOX.search(before) else Claim.NAMED

    def _boxes(self, text: str) -> Boxes:
        found = _BOX.findall(text)
        is_corners = [not re.fullmatch(_SIX, box, re.I) for box in found]
        # More than two points in a row may be eight corners.
        is_paired = len(found) == 1 or all(
            box[1:].lstrip()[0] in "[(" or not c for box, c in zip(found, is_corners, strict=True)
        )
        if not is_paired or not (self._takes_six or all(is_corners)):
            return ()
        return tuple(map(self._box, map(_numbers, found), is_corners))

    def _box(self, six: list[float], is_corners: bool) -> Corners | tuple[float, ...]:
        if (box_format := CORNERS if is_corners else self._format) is None:
            return tuple(six)
        low, high = corners_of(six, box_format)
        return tuple(low), tuple(high)
