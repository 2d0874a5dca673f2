"""The recipe: all that decides a score, other than the model. Its text is the signature.

Every rule on what may be merged, resumed, averaged or ranked asks a recipe for its differences from another.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from spatial_evals.identity import Identity
from spatial_evals.signature import format_signature

# What a part decides: the questions and their right answers, what the model is given, how its replies are
# judged, or which of the questions are asked.
Side = Literal["questions", "asking", "scoring", "selection"]
PRIVILEGED = "privileged input"
_SEEDED = ("seed", "split", "context", "control", "shots", "choices")  # parts that may name the seed
_GENERATED = ("data", "objects", "photos")  # parts that follow it where it makes the items


@dataclass(frozen=True, slots=True)
class Part:
    """One field of the signature."""

    text: str
    side: Side
    metrics: frozenset[str] | None = None  # the only ones that it bears on


@dataclass(frozen=True, slots=True)
class Change:
    """One thing in which two runs differ. A value is None where a run has none."""

    name: str
    values: tuple[Any, Any]
    side: Side = "asking"

    def __str__(self) -> str:
        one, other = ("unset" if value is None else value for value in self.values)
        return f"{self.name} is {one} in one and {other} in the other"


@dataclass(frozen=True)
class Recipe:
    """All that decides a score, other than the model. ``str(recipe)`` is the signature."""

    parts: Mapping[str, Part]
    """Each with its ``text`` and its ``side``: ``questions``, ``asking``, ``scoring`` or ``selection``."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those that shape the prompts and are not at their defaults."""
    seed: int = 0
    privileged: bool = False
    """Whether the model was given what points to the answers."""
    generated: bool = False
    """Whether the seed made the items."""
    sampled: int | None = None
    """How many items the seed chose, if it did."""
    items: int | None = None
    """How many were scored, once that is known."""

    @property
    def fields(self) -> dict[str, str]:
        """The signature's fields, in order."""
        return {name: part.text for name, part in self.parts.items()}

    def __str__(self) -> str:
        return format_signature(self.fields)

    def differences(self, other: Recipe, metric: str | None = None, any_seed: bool = False) -> list[Change]:
        """Each part that is not the other's, with its ``name``, both ``values`` and its ``side``.

        With a ``metric``, only what bears on that. With ``any_seed``, none that another seed explains.
        """
        changes: list[Change] = []
        explained: tuple[str, ...] = ()
        if any_seed and self.seed != other.seed:
            explained = self._following_the_seed(other)
            changes += differing(self.options, other.options)
        for name in {**self.parts, **other.parts}:
            one, two = self.parts.get(name), other.parts.get(name)
            parts = [part for part in (one, two) if part]
            bears = metric is None or any(part.metrics is None or metric in part.metrics for part in parts)
            if bears and name not in explained and (one and one.text) != (two and two.text):
                side = next((part.side for part in parts if part.side != "asking"), parts[0].side)
                changes.append(Change(name, (one and one.text, two and two.text), side))
        if self.privileged != other.privileged:
            changes.append(Change(PRIVILEGED, (self.privileged, other.privileged), "questions"))
        return changes

    def _following_the_seed(self, other: Recipe) -> tuple[str, ...]:
        is_generated = self.generated and other.generated
        # A seed may choose other items, but not fewer, unless a control leaves out some of a sample.
        are_as_many = self.items == other.items or (self.sampled and "control" in self.parts)
        chooses = (is_generated or self.sampled) and self.sampled == other.sampled and are_as_many
        return (*_SEEDED, *(_GENERATED if is_generated else ()), *(["subset"] if chooses else ()))


def differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[Change]:
    """The settings that are not the same in both."""
    pairs = {name: (first.get(name), second.get(name)) for name in {**first, **second}}
    return [Change(name, pair) for name, pair in pairs.items() if pair[0] != pair[1]]


class Asked(Protocol):
    """A run, a log or a report."""

    @property
    def identity(self) -> Identity: ...

    @property
    def generation(self) -> Mapping[str, Any]: ...


def model_differences(first: Asked, second: Asked) -> list[Change]:
    """What is known to differ in two runs' models and generation settings."""
    changes = [Change(name, pair) for name, pair in first.identity.differences(second.identity).items()]
    are_known = first.generation and second.generation
    return changes + (differing(first.generation, second.generation) if are_known else [])
