"""The wording of IDEAL-Bench's prompt. It carries the content of the authors' prompt in our own words."""

from __future__ import annotations

from collections.abc import Sequence

from spatial_evals.scorers.layout.records import ROOM_TYPES

CATEGORIES = "{assets_list}"
ROOMS = "{allowed_room_types}"

JSON_ALONE = "Reply with the JSON alone: no code fence, no commentary. "
INSTRUCTION = "Answer with the JSON."

CLOSING_SECTION = f"""\
# This room
The room contains: {CATEGORIES}"""

SYSTEM = f"""\
You reconstruct rooms in 3D. Given one picture of an indoor scene, find the objects that are visible in it \
and describe their layout as JSON.

# Objects
- Spell every category exactly as the candidate list does. A listed category may turn out to be absent, or \
may occur many times.
- Give one entry for each instance that you can see, and none for anything that you cannot.
- Perspective makes even rows look uneven. Where furniture stands in rows or in a grid, your coordinates \
should be regular too.
- Furniture made of several parts is one object, placed at the centre of the whole: a frame with its \
mattress is one `bed`; wall cabinets with the base cabinets under them are one `kitchen_space`; two \
shelves back to back are one `library_block`, whose depth covers both sides.

# Room
- Choose one room type, from the picture alone. A `homestudio` has a sleeping and a living area in one \
room. A `meetingroom` belongs to a workplace. A `diningroom` belongs to a home, and may hold kitchen \
appliances.
- The room is a box with right angles, of width W along X, depth D along Y and height H. Use a yaw of 0, \
90, 180 or 270 unless an object clearly stands at a diagonal.

# Coordinates
- The origin is the middle of the floor, and +Z is up.
- +X is to the camera's right. +Y leads away from the camera, parallel to the side walls. If the camera \
looks into a corner, +Y follows the wall that is more nearly parallel to the line of sight.
- Every object lies within -W/2 to W/2 in X and -D/2 to D/2 in Y.
- The camera is inside the room, usually 1.2 to 2.0 m above the floor, and is aimed at the room's centre. \
Its 15 mm lens is very wide.

# Measuring an object
Lengths are in metres, to the nearest 0.01. Work in this order.
1. `dimensions` are [w, d, h]: the extents along X, Y and Z that the object has at yaw 0, when its front \
faces +Y. At yaw 0 a bed has its head at -Y, a seat has its back at -Y, and a desk or table has its long \
side along X and its user's side at +Y. Turning an object does not change its dimensions.
2. `rotation_yaw` is in degrees, counter-clockwise about +Z. At 0 the front faces away from the camera, at \
90 to the left, at 180 towards the camera and at 270 to the right.
3. `position` is [x, y, z] of the object's geometric centre. For something on a wall, z is the height at \
which it really hangs.

# Answer
{JSON_ALONE}This is the form, for a bedroom with one lamp. \
Put numbers where it has letters.
{{"scene": {{"room": {{"type": "bedroom", "size": [W, D, H], "asset_count": 1}}, "objects": [{{"id": \
"floor_lamp_01", "category": "floor_lamp", "position": [x, y, z], "dimensions": [w, d, h], "rotation_yaw": \
null}}]}}}}
- `asset_count` is the number of entries in `objects`.
- An `id` is the category followed by a two-digit index.
- `rotation_yaw` is null only for things without a front, such as lamps, plants and rugs.

{CLOSING_SECTION}"""

USER = f"""\
assets_list: {CATEGORIES}
allowed_room_types: {ROOMS}

Pick exactly one of the allowed room types. Judge how many objects there are, and their geometry, from the \
picture only. {INSTRUCTION}"""

WITHOUT_PICTURE = (
    "No picture is available this time. Give the layout that you think most likely all the same."
)


def filled(template: str, categories: Sequence[str]) -> str:
    """Only the two placeholders are replaced, so a template may hold JSON."""
    return template.replace(ROOMS, ", ".join(ROOM_TYPES)).replace(CATEGORIES, ", ".join(categories))
