"""Generated, furnished rooms. Their meshes are in ``mesh``, which needs NumPy."""

from spatial_evals.scene.rooms.generator import KINDS, generate_room, parse_room_id
from spatial_evals.scene.rooms.model import COLOURS, Piece, Room

__all__ = ["COLOURS", "KINDS", "Piece", "Room", "generate_room", "parse_room_id"]
