"""The forms in which the protocols hand text to the caption metrics."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TextForm:
    answer: Callable[[str], str] = str
    reference: Callable[[str], str] = str
    ptb: bool = False  # both sides are then tokenised
    meteor_single_spaces: bool = False  # LEO's METEOR wrapper turns each run of whitespace into a space


RAW = TextForm()
PTB = TextForm(ptb=True)
