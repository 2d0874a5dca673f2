"""Which labels of a real scene tell a person what to look for, and which things people mix up."""

from __future__ import annotations

import re
from functools import lru_cache

from spatial_evals.scene.rooms import COLOURS


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.replace("_", " ") for phrase in text.split())


# Each is a set of near-synonyms or look-alikes. A label belongs to those that hold its last word or words.
_FAMILIES = tuple(
    map(
        _phrases,
        (
            "chair armchair recliner seat seating stool beanbag bench",
            "couch sofa loveseat futon settee sectional sofa_chair armchair recliner seating bench sofa_bed",
            "ottoman footrest footstool pouf stool table",
            "bed mattress futon crib cot bunk",
            "table desk counter countertop island workbench nightstand breakfast_bar stand",
            "cabinet cupboard dresser drawer wardrobe closet chest sideboard vanity nightstand locker "
            "tv_stand display_case armoire pantry",
            "shelf bookshelf bookcase shelving rack stand display_case organizer mailbox",
            "can bin trashcan wastebasket trash basket hamper bucket container",
            "box carton crate container chest storage_bin toolbox",
            "bag backpack rucksack purse handbag suitcase luggage briefcase case",
            "tv television monitor screen display computer laptop",
            "computer computer_tower pc",
            "board whiteboard blackboard chalkboard projector_screen",
            "picture painting poster photo photograph frame art artwork calendar banner sign decoration map "
            "bulletin_board",
            "door doorframe door_frame doorway entrance gate",
            "window windowsill blind curtain",
            "curtain blind drape",
            "refrigerator fridge freezer cooler",
            "stove oven range cooker cooktop",
            "microwave oven toaster",
            "machine washer dryer dishwasher",
            "printer copier photocopier scanner",
            "lamp light lantern lamp_base chandelier",
            "sink basin washbasin vanity",
            "bathtub tub bath",
            "toilet urinal",
            "pillow cushion",
            "towel washcloth cloth blanket bathrobe clothes clothing jacket coat",
            "rug carpet mat",
            "radiator heater furnace",
            "plant flower tree flowerpot",
            "telephone phone",
            "bicycle bike",
            "piano keyboard",
            "guitar guitar_case instrument_case",
            "cart trolley",
            "ladder step_stool",
        ),
    )
)
# These say nothing of what a thing is, so it may be a second one of anything.
_UNKNOWN = _phrases("object furniture item thing stuff other unknown unlabeled unlabelled misc clutter prop")
# Too general as a whole label, though "ironing board" and "vending machine" are clear.
_VAGUE_ALONE = _phrases(
    "board stand rack machine dispenser case unit can bin screen display frame chest appliance device "
    "equipment tray holder cover box bag scale airplane"
)
# Parts of the building or of other things, materials, heaps, brands, and things without one clear outline.
_VAGUE = _UNKNOWN | _phrases(
    "wall floor ceiling ground room doorframe door_frame windowsill ledge rail railing bar rod pipe tube "
    "beam pillar column divider partition panel stair staircase closet shower stall closet_door "
    "stall_door shower_door cabinet_door counter countertop base leg drawer faucet seat seating hanger "
    "vent hood light decoration sign banner sticker container tupperware detergent clothing cloth blanket "
    "book paper envelope wood rope chain cable tape person rug carpet mat mattress mailbox swiffer roomba"
)
# Things that stand apart. Cabinets, shelves or windows run together, and people count them differently.
_COUNTABLE = _phrases(
    "chair armchair stool ottoman table desk nightstand bed sofa monitor tv sink toilet lamp plant "
    "trash_can recycling_bin backpack suitcase"
)
# Metres. A shorter box holds only the end of the thing, at the edge of a scan.
_LEAST_LENGTHS = {
    1.0: _phrases("couch sofa bed bathtub door piano"),
    0.5: _phrases("chair armchair table desk refrigerator fridge bookshelf dresser stove bench"),
}
_IRREGULAR = {"shelves": "shelf", "bookshelves": "bookshelf", "clothes": "clothes"}


def _singular(word: str) -> str:
    return _IRREGULAR.get(word) or re.sub(r"(?:(?<=[cs]h)e|(?<=x)e|(?<=ss)e|(?<![su]))s$", "", word)


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())


@lru_cache(maxsize=8192)
def endings(label: str) -> frozenset[str]:
    """The label's last word and last two words, singular. "Stack of chairs" is both a stack and a chair."""
    parts = (list(map(_singular, part.split())) for part in " ".join(_words(label)).split(" of "))
    return frozenset(" ".join(words[-length:]) for words in parts for length in (1, 2))


@lru_cache(maxsize=8192)
def _kinds(label: str) -> frozenset[str | int]:
    own = endings(label)
    return frozenset([*own, *(number for number, family in enumerate(_FAMILIES) if own & family)])


def _colours(label: str) -> set[str]:
    return COLOURS.keys() & _words(label)


def confusable(one: str, other: str) -> bool:
    """Whether a person who looks for a thing of one label might settle on a thing of the other."""
    if _kinds(one).isdisjoint(_kinds(other)):
        return False
    first, second = _colours(one), _colours(other)
    return not (first and second and first.isdisjoint(second))  # a red block is not a blue block


def is_unknown(label: str) -> bool:
    """Whether the label leaves open what the thing is."""
    return not _words(label) or not endings(label).isdisjoint(_UNKNOWN)


def is_clear(label: str) -> bool:
    """Whether the label is a few plain words for one thing of a definite kind."""
    words = _words(label)
    if not re.fullmatch(r"[^\W\d_]+(?:[ _-][^\W\d_]+){0,3}", label) or {"of", "or", "and"} & set(words):
        return False
    single = _singular(words[-1]) == words[-1] and words[-1] != "clothes"
    return single and " ".join(words) not in _VAGUE_ALONE and endings(label).isdisjoint(_VAGUE)


def least_length(label: str) -> float:
    """The longest side of the smallest whole thing of this kind, or 0 if that is not known."""
    return max((length for length, kinds in _LEAST_LENGTHS.items() if kinds & endings(label)), default=0)


def is_countable(label: str) -> bool:
    """Whether people agree on how many of these there are. All such labels add an s in the plural."""
    return is_clear(label) and not endings(label).isdisjoint(_COUNTABLE)
