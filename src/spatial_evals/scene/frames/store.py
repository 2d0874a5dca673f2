"""Each scene's chosen frames, from the user's folders or from a list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.scene.frames.library import Library
from spatial_evals.scene.frames.lists import FrameList
from spatial_evals.scene.frames.recording import Recording
from spatial_evals.scene.frames.selection import Selection, evenly
from spatial_evals.signature import short_hash


class FrameStore:
    """``count`` frames of each scene. With a list, None takes all that it names."""

    def __init__(self, roots: Sequence[Path], frame_list: Path | None, count: int | None):
        self._library, self._count = Library(roots), count
        self._list = FrameList(frame_list, self._library) if frame_list else None

    @property
    def premarked(self) -> bool:
        """Whether the list names pictures that carry someone else's marks."""
        with suppress(SpatialEvalsError):  # `require` is what reports a bad list
            return self._list is not None and self._list.premarked
        return False

    def require(self, scene_ids: Sequence[str]) -> None:
        """Raise unless each of these scenes has photographs."""
        (self._list or self._library).require(scene_ids)

    def select(self, scene_id: str) -> Selection:
        """The scene's frames, in the order in which they are shown."""
        if self._list:
            selection = self._list.select(scene_id, self._count)
        else:
            (recording,) = self._library.require([scene_id])
            selection = Selection(recording, evenly(len(recording.numbers), self._count or 1))
        selection.recording.check()
        return selection

    def held(self, scene_ids: Iterable[str]) -> dict[str, tuple[Recording, str]]:
        """Those of the scenes that can be read, each with its recording and a hash. No stream is walked."""
        held = {}
        for scene_id in scene_ids:
            with suppress(SpatialEvalsError, OSError):  # a run needs only its own scenes, and scoring none
                selection = self._list.select(scene_id, self._count) if self._list else None
                recording = selection.recording if selection else self._library.require([scene_id])[0]
                picks = selection and [selection.positions, selection.filmed, bool(selection.top_view)]
                held[scene_id] = recording, short_hash([scene_id, recording.identity(), repr(picks)])
        return held
