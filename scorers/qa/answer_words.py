"""The words with which questions about rooms are answered, sorted by what they rule out."""

from __future__ import annotations

from spatial_evals.scorers.qa.normalising import NUMBER_WORDS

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
