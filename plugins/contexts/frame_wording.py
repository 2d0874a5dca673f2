"""What a prompt says about a scan's photographs. Each sentence must be true of the pictures that are sent."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.scene.frames.selection import Selection
from spatial_evals.scene.render.overlay import grid_shape


def describe_frames(
    selection: Selection, *, tiled: bool, marked: bool, situated: bool, top_view: Sequence[str] | None
) -> str:
    """``top_view`` is the legend of a view from above that comes first, or None if there is none."""
    sentences, count = [], len(selection.positions)
    noun = "frame" if selection.filmed else "picture"
    if top_view is not None:
        sentences += ["The first image shows the room from directly above.", *top_view]
    sentences.append(_what_they_are(count, selection.filmed, tiled, after_top_view=top_view is not None))
    if tiled and count > 1:
        sentences.append(f"Read the grid row by row, {grid_shape(count)[0]} {noun}s to a row.")
    if situated and selection.filmed:
        sentences.append("The camera's place and direction need not be yours.")
    if selection.premarked:
        sentences.append("Numbers mark some of the objects; an object has the same number wherever it shows.")
    if marked:
        sentences.append(
            f"In the {noun}{'s' * (count > 1)}, white tags give the ids of objects in view; not every object "
            "has one. An object has the same id wherever it shows."
        )
        bare = [
            str(n) for n, position in enumerate(selection.positions, 1) if position in selection.untracked
        ]
        if bare:
            sentences.append(f"There are no tags in {noun}{'s' * (len(bare) > 1)} {', '.join(bare)}.")
    return " ".join(sentences)


def _what_they_are(count: int, filmed: bool, tiled: bool, after_top_view: bool) -> str:
    video = "a video that was filmed while walking through the room"
    if count == 1:
        shown = f"one frame of {video}" if filmed else "a picture of the room"
    else:
        shown = f"{count} frames, in order, of {video}" if filmed else f"{count} pictures of the room"
    if count > 1 and not tiled:
        return f"The {'other ' * after_top_view}images are {shown}."
    return f"The {'second ' * after_top_view}image is {'a grid of ' * (count > 1)}{shown}."
