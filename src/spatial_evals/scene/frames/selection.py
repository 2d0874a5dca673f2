"""Choosing which of a scan's frames to show."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from spatial_evals.errors import InputError, MissingFilesError, examples
from spatial_evals.files.video import frame_indices
from spatial_evals.scene.frames.recording import Recording


@dataclass(frozen=True)
class Selection:
    """The frames that a model gets, and what may truly be said of them."""

    recording: Recording
    positions: tuple[int, ...]
    filmed: bool = True  # known to be frames of the scan's video, in order of time
    premarked: bool = False  # someone else's object numbers are drawn on them
    top_view: Path | None = None  # a ready-made one that comes with them
    untracked: tuple[int, ...] = ()  # positions that should be marked, but have no pose


def evenly(total: int, count: int) -> tuple[int, ...]:
    """Positions from the first to the last, truncated. Where there are too few, each comes once."""
    return tuple(frame_indices(total, min(count, total)))


def with_cameras(selection: Selection) -> Selection:
    """Where tracking was lost, the nearest tracked frame before the neighbouring choices stands in."""
    recording, positions = selection.recording, list(selection.positions)
    _require_files(selection)
    recording.lens()
    total, untracked = len(recording.numbers), []
    for index, position in enumerate(positions):
        if recording.pose(position) is not None:
            continue
        low = max((other for other in positions if other < position), default=-1)
        high = min((other for other in positions if other > position), default=total)
        nearby = sorted(range(low + 1, high), key=lambda other: abs(other - position))
        positions[index] = next((other for other in nearby if recording.pose(other) is not None), position)
        if positions[index] == position:
            untracked.append(position)
    if len(untracked) == len(positions):
        raise InputError(
            f"{recording.path} has no frame with a valid camera-to-world pose, so marks cannot be placed. "
            "Get it again, or set marks=false."
        )
    selection = replace(selection, positions=tuple(positions), untracked=tuple(untracked))
    _require_files(selection)
    return selection


def _require_files(selection: Selection) -> None:
    recording = selection.recording
    files = (path for position in selection.positions for path in recording.files(position, with_camera=True))
    if missing := [path for path in dict.fromkeys(files) if not path.is_file()]:
        names = examples(path.relative_to(recording.path) for path in missing)
        raise MissingFilesError(
            f"marks needs each frame's camera, and {recording.path} lacks {names}. "
            "Extract that from the .sens file, or set marks=false.",
            missing,
        )
