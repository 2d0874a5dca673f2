"""Refusing the wording that a host's own parsing of its command line has changed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spatial_evals.errors import OptionError
from spatial_evals.options import QUOTING

_TEXTS = ("system", "instruction")


def refuse_cut_by_yaml(options: Mapping[str, Any], words: Sequence[str]) -> None:
    """Inspect reads -T as YAML, which drops what follows " #" and joins lines, and leaves no trace of it.

    ``words`` are the values of -T as they were typed.
    """
    for name in _TEXTS:
        typed = [found[1].strip() for word in words if (found := re.match(f"(?s){name}=(.*)", word))]
        if name in options and typed and not typed[-1].startswith(("'", '"', "|", ">")):
            value = options[name]
            if (",".join(map(str, value)) if isinstance(value, list) else value) != typed[-1]:
                raise OptionError(f"Inspect has changed the text of {name} to {value!r:.200}. {QUOTING}.")


def refuse_cut_at_comma(keys: Iterable[str], options: Mapping[str, Any]) -> None:
    """lm-eval takes "Use metres, with z=up" for a text and a further key."""
    if any(name in options for name in _TEXTS) and (rest := [key for key in keys if " " in key]):
        raise OptionError(f"lm-eval has cut a text at the comma before {rest[0].strip()!r}. {QUOTING}.")
