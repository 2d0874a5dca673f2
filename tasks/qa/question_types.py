"""The question types behind the published breakdowns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from spatial_evals.records import Item

_SQA3D_PREFIXES = ("what", "is", "how", "can", "which")
_SCANQA_PHRASES = {
    "Where": "Place",
    "How many": "Number",
    "What color": "Color",
    "What is the color": "Color",
    "What shape": "Object nature",
    "What type": "Object nature",
    "What kind": "Object nature",
    "What is": "Object",
}


def sqa3d_type(question: str) -> str:
    """By prefix, so "What's" is a what. The files' own field is always N/A."""
    opening = question.lstrip().lower()
    return next(filter(opening.startswith, _SQA3D_PREFIXES), "others")


def scanqa_type(question: str, ignore_case: bool = False) -> str:
    """The type of the first phrase found anywhere in the question. The official scorer minds case."""
    text = question.lower() if ignore_case else question
    for phrase, name in _SCANQA_PHRASES.items():
        if (phrase.lower() if ignore_case else phrase) in text:
            return name
    return "Other"


def with_types(items: Sequence[Item], type_of: Callable[[str], str]) -> list[Item]:
    """The items, each tagged with its type if its question is known."""
    return [
        replace(item, tags={"type": type_of(item.question.text)}) if item.question.text else item
        for item in items
    ]
