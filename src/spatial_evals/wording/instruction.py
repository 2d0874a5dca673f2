"""The line of a prompt that says what form the answer takes: finding it, and asking for reasoning instead."""

from __future__ import annotations

import re

from spatial_evals.records import Presentation, Question

COT_VERSION = 1

_COT = 'Think step by step. Then end with a last line of the form "Answer: ..."'
_ORDER = re.compile(r"(?:Please )?(?:answer|reply|respond|give|output|say|write|return) \w", re.I)
_FORM = re.compile(r"(?:^|(?<=\. ))(?:Answer|Reply|Respond) (?:only )?(?:with|in|using) ")
_BREVITY = re.compile(r" (?:alone|only|and nothing else)(?=[.,:]|$)")


def closing_order(text: str, question: Question, scene: Presentation) -> str | None:
    """A prompt's last line, if that tells the model how to answer and holds no part of the item."""
    line = text.rstrip().rpartition("\n")[2].strip()
    parts = [part for part in (question.text, question.situation, scene.text) if part.strip()]
    is_the_items = any(line in part or part in line for part in parts) or line in question.choices
    return line if _ORDER.match(line) and not is_the_items else None


def with_reasoning(instruction: str) -> str:
    """Asks for reasoning, and for a marked last line in the form that the instruction gives."""
    if found := _FORM.search(instruction):
        form = _BREVITY.sub("", instruction[found.end() :])
        return f"{instruction[: found.start()]}{_COT}, giving {form}"
    return f"{_COT}. For that line only: {instruction}" if instruction else f"{_COT}."
