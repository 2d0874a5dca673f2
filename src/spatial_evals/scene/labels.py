"""The kinds of object that English labels name."""

from __future__ import annotations

import re

THICKEST_WALL = 0.7  # metres. A thicker box holds a slanted or bent wall, and does not say where it runs

# What follows these is about something else, as in the description "A picture on the wall".
_ASIDE = re.compile(r" (?:of|on|in|at|by|near|with|against|the|an?) ")


def _words(text: str) -> frozenset[str]:
    return frozenset(word + ending for word in text.split() for ending in ("", "s", "es"))


WALLS = _words("wall")
FLOORS = _words("floor")
STRUCTURE = WALLS | FLOORS | _words("ceiling")
COUNTERS = _words("counter countertop")
TABLES = COUNTERS | _words("table desk bench piano")
SEATS = _words("bed couch sofa chair armchair seat")
SHELVES = _words("shelf shelve bookshelf bookshelve bookcase rack cart stand")
CABINETS = _words("cabinet cupboard")
SIDEBOARDS = CABINETS | _words("dresser vanity sideboard")
CUPBOARDS = SIDEBOARDS | _words("closet wardrobe nightstand refrigerator fridge")
CONTAINERS = CUPBOARDS | _words(
    "drawer oven microwave box bin can basket hamper bucket crate chest container case suitcase bag backpack "
    "bowl pot sink bathtub tub shower stall crib"
)
FURNITURE = TABLES | SEATS | SHELVES
# These carry nothing, and hang on a wall unless they stand on a table, a shelf or a cupboard.
FLAT = _words("picture painting poster sign calendar banner clock outlet switch dispenser valve")
# Fixed to the building: these rest on nothing and carry nothing.
FIXTURES = _words("door doorframe window curtain blind mirror whiteboard blackboard rail rod hood")
OPENINGS = _words("door doorframe doorway window mirror")  # a scanner sees a mirror as a hole in the wall
APPLIANCES = _words("refrigerator fridge stove oven microwave")
CLOTHS = _words("towel clothes clothing jacket coat")


def noun_of(label: str) -> str:
    """The word that says what a thing is: ``table`` in ``coffee table``, ``stack`` in ``stack of chairs``."""
    return _ASIDE.split(label.lower().replace("_", " "))[0].strip().rpartition(" ")[2]


def is_structure(label: str) -> bool:
    """Whether this is a wall, a floor or a ceiling."""
    return noun_of(label) in STRUCTURE
