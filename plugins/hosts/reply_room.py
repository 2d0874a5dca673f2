"""How long a local model may go on.

A small model may repeat itself until its window is full, and another may think for thousands of tokens. So
where nobody chose a limit, a reply gets little room at first, and is asked for again with more unless it is
going nowhere. Without sampling the longer reply begins as the shorter did, so no other reply changes.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply
from spatial_evals.scorers.answers.traces import is_cut_off, without_reasoning

_FIRST, _FIRST_FOR_REASONING, _GROWTH = 64, 1024, 4
_SENTENCE_END = re.compile(r"\s*\n\s*|(?<=[.?!])\s+")
_THINKING = re.compile(r"think|thought|reasoning|analysis", re.I)


@dataclass(frozen=True)
class Room:
    """What one try at a reply is allowed."""

    tokens: int
    most: int
    stops: tuple[str, ...] = ()  # the cue's

    @classmethod
    def first(cls, evaluation: Evaluation, prompt: str, most: int, may_start_short: bool) -> Room:
        """``prompt`` is as the model gets it, and so may open a trace."""
        short = _FIRST_FOR_REASONING if evaluation.settings.cot else _FIRST
        is_short = may_start_short and not is_cut_off(prompt[-100:])
        return cls(min(short, most) if is_short else most, most, evaluation.wording.stops)

    def after(self, reply: Reply, prompt: str) -> Room | None:
        """The room to ask again with, or None if the reply stands."""
        text, whole = (reply.content or "").strip(), Room(self.most, self.most)
        if is_cut_off(text) or (reply.truncated and without_reasoning(text) != text):  # it thinks first
            return None if self == whole else whole
        if not reply.truncated or self.tokens == self.most or _repeats_itself(text) or _copies(text, prompt):
            return None
        return replace(self, tokens=min(self.most, self.tokens * _GROWTH))


def thinks_first(chat_template: Any) -> bool:
    """Whether the template provides for a trace, whose marks may be tokens that decoding drops."""
    return bool(_THINKING.search(str(chat_template or "")))


def _repeats_itself(text: str) -> bool:
    """Half of it is there twice, as one stretch or in whole sentences."""
    half, sentences = len(text) // 2, _SENTENCE_END.split(text)
    length, distinct = sum(map(len, sentences)), sum(map(len, set(sentences)))
    # The first try has room for a long sentence only twice, so one said again at once counts both times.
    rows = (list(row) for _, row in groupby(sentences))
    in_a_row = sum(len(row) * len(row[0]) for row in rows if row[1:])
    return text.find(text[half:]) < half or 2 * distinct <= length or 2 * in_a_row >= length


def _copies(text: str, prompt: str) -> bool:
    runs, known = _runs(text), set(_runs(prompt))
    return bool(runs) and sum(run in known for run in runs) >= 0.9 * len(runs)


def _runs(text: str) -> list[tuple[str, ...]]:
    words = text.split()
    return list(zip(words, words[1:], words[2:], strict=False))
