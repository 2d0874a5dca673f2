"""Small mesh files, written by their formats' rules and without a library."""

import json
import struct

import numpy as np

_COMPONENTS = {"uint8": 5121, "uint16": 5123, "float32": 5126}


def glb(colors=None, material=None, mode=4, texture=None):
    """A vertex for each colour, or one triangle. Mode 0 is points. ``texture`` is a file's name."""
    count = 3 if colors is None else len(colors)
    arrays = {"POSITION": np.resize(np.eye(3, dtype="<f4"), (count, 3)), "COLOR_0": colors}
    arrays["TEXCOORD_0"] = np.zeros((count, 2), "<f4") if texture else None
    body, views, accessors, primitive = b"", [], [], {"attributes": {}, "mode": mode}
    for name, array in arrays.items():
        if array is not None:
            primitive["attributes"][name] = len(views)
            kind = {"componentType": _COMPONENTS[array.dtype.name], "type": f"VEC{array.shape[1]}"}
            accessors.append(kind | {"bufferView": len(views), "count": count})
            views.append({"buffer": 0, "byteOffset": len(body), "byteLength": array.nbytes})
            body += array.tobytes() + bytes(-array.nbytes % 4)
    document = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}]}
    document |= {"meshes": [{"primitives": [primitive]}], "accessors": accessors, "bufferViews": views}
    document["buffers"] = [{"byteLength": len(body)}]
    if texture:
        document |= {"images": [{"uri": texture}], "textures": [{"source": 0}]}
        material = {"baseColorTexture": {"index": 0}}
    if material is not None:
        document["materials"], primitive["material"] = [{"pbrMetallicRoughness": material}], 0
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(body), b"BIN") + body
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def splats(harmonics, encoding="binary_little_endian"):
    names = ("x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity")
    rows = np.array([(index, 0, 0, *color, 5) for index, color in enumerate(harmonics)], "<f4")
    header = f"ply\nformat {encoding} 1.0\nelement vertex {len(rows)}\n"
    header += "".join(f"property float {name}\n" for name in names) + "end_header\n"
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    return header.encode() + (text.encode() if encoding == "ascii" else rows.tobytes())
