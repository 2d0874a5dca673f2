"""Whether downloads are allowed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from spatial_evals.errors import MissingFilesError

# One entry for each open `without_downloads`. A context variable would not reach a pool's threads.
_bans: list[None] = []


class NotFetchedError(MissingFilesError):
    """What is missing is for `fetch` to bring, not for the user: downloads are off, or one failed."""


def is_offline() -> bool:
    return bool(_bans) or os.environ.get("SPATIAL_EVALS_OFFLINE", "") not in ("", "0")


@contextmanager
def without_downloads() -> Iterator[None]:
    """Make a missing file an error, in every thread of this process."""
    _bans.append(None)
    try:
        yield
    finally:
        _bans.pop()
