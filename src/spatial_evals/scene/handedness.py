"""Which items keep their meaning when the room is mirrored or turned, told from their English words.

In doubt an item is left out: that costs a little power, whereas a wrong reference gives a wrong score.
"""

from __future__ import annotations

import re
from dataclasses import replace
from string import ascii_uppercase

from spatial_evals.records import Item, Question, without_letter

_HOUR = r"(?:1[0-2]|0?[1-9]|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_COMPASS = r"\b(?:(?:north|south)(?:east|west)?|east|west)(?:ern|erly|wards?)?(?:most)?\b"
_NUMBER = r"[-+−]?\d+(?:\.\d+)?"
_COORDINATES = rf"""[(\[]\s*{_NUMBER}\s*m?\s*[,;\s]\s*{_NUMBER} | \d\.\d+\s*,\s*[-+−]?\d+\.\d
    | \b[xy]\s*[=:<>] | (?<!\w)[-+−][xy]\b | \b[xy][-\s](?:value|position) | \bco-?ordinates?\b
    | \b(?:along|largest|smallest|larger|smaller|greater|highest|lowest)\s+[xy]\b"""
# An axis that is only named may be the question's own, as in "if I face along the positive y-axis".
_AXES = re.compile(
    rf"""{_COMPASS} | {_COORDINATES} | \b[xy][-\s](?:ax[ie]s|direction) | \b(?:positive|negative)\s+[xy]\b
    | \bco-?ordinate | \b(?:azimuth|yaw)\b
    | \b(?:heading|bearing)\s+(?:(?:of\s+|is\s+)?\d|in\s+degrees)""",
    re.I | re.X,
)
# Within any word, as people run words together.
_HANDED = re.compile(
    rf"""(?<!\bc)left | (?<!\bb)(?<!\bf)(?<!up)(?<!copy)right | clock[-\s]?wise | \bstarboard
    | \bo\W{{0,2}}clock | \do\W{{0,2}}clock | \b{_HOUR}\W*(?:clock\b|[ap]\.?m\b|:\d\d)
    | \b(?:at|in|on|to)\s+(?:my|your)\s+{_HOUR}\b""",
    re.I | re.X,
)
_SIDE = re.compile(r"\b(?:left|right)\b", re.I)
_OTHER = {"left": "right", "right": "left"}
_OFFER = re.compile(
    r"""(?<![\w-])(left|right)(?:[-\s]hand)?(?:\s+side)?(?:\s+of\s+(?:me|you))?
    (?:,?\s+or\s+ | \s*/\s* | ,\s*(?=(?:left|right)(?:,|\s+or\b)))
    (?:(?:to|on|at|towards?)\s+)?(?:(?:my|your|the|its)\s+)?
    (?!\1)(?:left|right)(?![\w-])
    (?!\s+(?:behind|in\s+front|ahead|next|beside|above|below|under|across|by)\b)  # "right behind me"
    """,
    re.I | re.X,
)


def names_axes(item: Item) -> bool:
    """Whether the question or an answer holds a coordinate, an axis or a compass point."""
    question = item.question
    return any(map(_AXES.search, [question.situation, question.text, *question.choices, *item.references]))


def names_coordinates(question: Question) -> bool:
    """Whether the question gives, or asks for, a place by its numbers."""
    text = "\n".join([question.situation, question.text, *question.choices])
    return bool(re.search(_COORDINATES, text, re.I | re.X))


def reads_the_same(question: Question) -> bool:
    """Whether the question's words stay true in a mirror. Only "left or right", as a choice, names a side."""
    choices = [choice for choice in question.choices if _side(choice) is None]
    texts = [question.situation, _OFFER.sub(" ", question.text), *choices]
    return not any(_HANDED.search(text) or _AXES.search(text) for text in texts)


def mirror_item(item: Item) -> Item | None:
    """The item with left and right exchanged in its answer, or None if it is not in the mirror test.

    It is in the test if its answer is left or right and its words stay true in a mirror.
    """
    references = _mirrored_letters(item) if item.question.choices else _mirrored_words(item.references)
    return replace(item, references=references) if references and reads_the_same(item.question) else None


def _side(text: str) -> str | None:
    word = without_letter(text).strip(" .").lower()
    return word if word in _OTHER else None


def _mirrored_words(references: tuple[str, ...]) -> tuple[str, ...]:
    """One reference must be the bare word. The others, such as "on the left", must name that side alone."""
    sides = [{word.lower() for word in _SIDE.findall(text)} for text in references]
    if not any(map(_side, references)) or any(named != sides[0] for named in sides):
        return ()
    return tuple(_SIDE.sub(lambda found: _exchanged(found[0]), text) for text in references)


def _exchanged(word: str) -> str:
    other = _OTHER[word.lower()]
    return other.upper() if word.isupper() else other.title() if word.istitle() else other


def _mirrored_letters(item: Item) -> tuple[str, ...]:
    letters = {
        _side(choice): letter for letter, choice in zip(ascii_uppercase, item.question.choices, strict=False)
    }
    if not _OTHER.keys() <= letters.keys():
        return ()
    opposite = {(letters[side],): (letters[other],) for side, other in _OTHER.items()}
    return opposite.get((item.references[0],), ()) if len(item.references) == 1 else ()
