"""The base of every log reader."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from spatial_evals.log import Damage, Log


class LogReader:
    """Finds the runs in a host's files. Each method returns none for a file of another kind."""

    patterns: ClassVar[tuple[str, ...]] = ()
    """Globs that find this host's logs in a folder."""

    def read_file(self, path: Path) -> Sequence[Log]:
        """The runs in a file that is not JSON. Every file is offered, so look cheaply."""
        return ()

    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> Sequence[Log]:
        """The runs in the JSON or JSON Lines file ``damage.path``, if its text holds ``"spatial_evals"``.

        Each value comes after its place in the file, and the first is an object.
        """
        return ()
