"""Replies that repeat the prompt, or go on with it, and do not answer it."""

from __future__ import annotations

import re
from collections.abc import Collection

_BREAK = re.compile(r"\s*\n\s*|(?<=[.?!])\s+")
_LABEL = re.compile(r"(?:Example )?(situation|question): *", re.I)
_LONGEST_SHORT_ANSWER = 6  # words


def is_echo(reply: str, prompt: str, choices: Collection[str] = ()) -> bool:
    """``prompt`` may lack its scene. A reply that repeats the question and then answers it is no echo."""
    sentences = _BREAK.split(reply.strip())
    options = {_bare(part) for choice in choices for part in _BREAK.split(choice)}
    known = {_bare(part) for part in _BREAK.split(prompt) if " " in part} - options - {""}

    def is_copied(sentence: str) -> bool:
        return _bare(sentence) in known or bool(_LABEL.match(sentence))

    if not is_copied(sentences[0]):  # a line of the scene, say, and then the prompt's end
        is_long = len(sentences[0].split()) > _LONGEST_SHORT_ANSWER
        return is_long and len(sentences) > 2 and all(_bare(part) in known for part in sentences[-2:])
    labelled = ((part, _LABEL.match(part)) for part in sentences)
    asks_another = any(
        label and label[1].lower() == "question" and _bare(part) not in known for part, label in labelled
    )
    return asks_another or is_copied(sentences[-1])


def _bare(sentence: str) -> str:
    return _LABEL.sub("", sentence, count=1).strip(" .?!").casefold()
