"""Regular expressions that are compiled on first use. Most runs need few of the many that read replies."""

from __future__ import annotations

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int):
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        member = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, member)
        return member


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like ``re.compile``. Call its own methods: the functions of ``re`` do not take it."""
    return cast("re.Pattern[str]", _Lazy(pattern, flags))
