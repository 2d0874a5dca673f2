"""A GLB file's JSON chunk and its colours: glTF stores textures as sRGB, and all other colours as linear.

Problems raise ValueError; `geometry_files` adds the file's name.
"""

from __future__ import annotations

import json
import struct
from typing import Any

import numpy as np

EXACT_COLORS = "_EXACT_COLOR"
_JSON_START = 20


def read_document(content: bytes) -> dict[str, Any]:
    if not content.startswith(b"glTF"):
        raise ValueError("it does not begin with 'glTF'")
    if len(content) < max(int.from_bytes(content[8:12], "little"), _JSON_START):
        raise ValueError("it is truncated: it is shorter than its header says")
    try:
        return dict(json.loads(content[_JSON_START : _json_end(content)]))
    except (ValueError, TypeError, RecursionError):
        raise ValueError("it is damaged: its first chunk is not a JSON object") from None


def _json_end(content: bytes) -> int:
    return _JSON_START + int.from_bytes(content[12:16], "little")


def for_linear_colors(content: bytes) -> bytes:
    """The file with its materials' colours in sRGB, and its vertex colours also under ``EXACT_COLORS``.

    trimesh rounds colours to 8 bits, which on a linear scale leaves only a few dark shades. It keeps an
    attribute whose name begins with an underscore as it is.
    """
    document = read_document(content)
    try:
        for material in document.get("materials", ()):
            if factor := material.get("pbrMetallicRoughness", {}).get("baseColorFactor"):
                factor[:3] = to_srgb(np.array(factor[:3], float)).tolist()
        for mesh in document.get("meshes", ()):
            for attributes in (primitive["attributes"] for primitive in mesh["primitives"]):
                if "COLOR_0" in attributes:
                    attributes[EXACT_COLORS] = attributes["COLOR_0"]
    except (AttributeError, KeyError, TypeError, OverflowError):
        raise ValueError("it is damaged: its meshes or materials are not as glTF defines them") from None
    text, rest = json.dumps(document).encode(), memoryview(content)[_json_end(content) :]
    text += b" " * (-len(text) % 4)
    lengths = struct.pack("<II", _JSON_START + len(text) + len(rest), len(text))
    return b"".join([content[:8], lengths, content[16:_JSON_START], text, rest])


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """From 0 to 1. Whole numbers are taken as shares of their type's largest."""
    shares = (linear / np.iinfo(linear.dtype).max if linear.dtype.kind in "iu" else linear).clip(0, 1)
    return np.where(shares <= 0.0031308, 12.92 * shares, 1.055 * shares ** (1 / 2.4) - 0.055)
