"""What can be asked in a generated room. Only pieces that stand on the floor count."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.scene.rooms import Piece, Room
from spatial_evals.scene.rooms.standpoint import STEP_ROOM, Site, gap

_WALL_DISTANCE = 0.7


class RoomSite(Site):
    """A generated room, which is a box around the origin."""

    def __init__(self, room: Room):
        self._furniture = [piece for piece in room.pieces if piece.stands_on_floor]
        self._limits = [length / 2 - _WALL_DISTANCE for length in room.size[:2]]
        x, y = (int(10 * limit) for limit in self._limits)
        self.bounds = (-x, x, -y, y)
        self.names = _names(self._furniture)
        self._by_label: dict[str, list[Piece]] = {}
        for piece in self._furniture:
            self._by_label.setdefault(piece.label, []).append(piece)
        self.repeated = {label: pieces for label, pieces in self._by_label.items() if len(pieces) >= 3}

    def is_free(self, x: float, y: float, clearance: float) -> bool:
        inside = abs(x) <= self._limits[0] and abs(y) <= self._limits[1]
        return inside and all(gap(piece, x, y) >= clearance for piece in self._furniture)

    def can_walk(self, start: tuple[float, float], stop: tuple[float, float]) -> bool:
        return self.is_free(*stop, STEP_ROOM)

    def plural(self, label: str) -> str | None:
        if any(other != label and other.endswith(label) for other in self._by_label):
            return None
        return "bookshelves" if label == "bookshelf" else f"{label}s"


def _names(furniture: Sequence[Piece]) -> dict[str, Piece]:
    """The pieces that a label, or else a colour and a label, picks out alone."""
    names = {}
    for piece in furniture:
        # "The chair" would also fit an armchair, and "the table" a coffee table.
        rivals = [other.colour for other in furniture if other.label.endswith(piece.label)]
        if rivals.count(piece.colour) == 1:
            names[piece.label if len(rivals) == 1 else f"{piece.colour} {piece.label}"] = piece
    return names
