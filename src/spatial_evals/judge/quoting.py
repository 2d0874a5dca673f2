"""Showing a judge text that must not be able to instruct it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence


def quoted(fields: Mapping[str, str | Sequence[str]]) -> str:
    """Untrusted texts for a judge's prompt, as one line of JSON that none of them can break out of."""
    return re.sub(r"[^ -~]|[<>]", _escaped, json.dumps(fields, ensure_ascii=False))


def _escaped(found: re.Match[str]) -> str:
    character = found[0]
    if character in "<>\x7f":  # a server would read <|im_end|> and its like as the end of the message
        return f"\\u{ord(character):04x}"
    return character if character.isprintable() else json.dumps(character)[1:-1]
