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


class HostError(NotFetchedError):
    """A download's host is out of reach or refuses us, so its other files would fail too."""


def is_offline() -> bool:
    return bool(_bans) or os.environ.get("SPATIAL_EVALS_OFFLINE", "") not in ("", "0")


def how_to_download() -> str:
    """For a file that is missing offline. Only a command that never downloads sends the user to `fetch`."""
    if _bans:
        return "Run `spatial-evals fetch` for this benchmark, with SPATIAL_EVALS_OFFLINE unset."
    return "Unset SPATIAL_EVALS_OFFLINE, or fetch the data on a machine that may download."


@contextmanager
def without_downloads() -> Iterator[None]:
    """Make a missing file an error, in every thread of this process."""
    _bans.append(None)
    try:
        yield
    finally:
        _bans.pop()
