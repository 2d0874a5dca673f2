"""PLY headers, and the body of plain binary files such as ScanNet's and Blender's.

Importing trimesh takes longer than drawing five views, so it is left for the other kinds of PLY.
Nor can it read a binary file that mixes triangles with other polygons.
Problems raise ValueError; `geometry_files` adds the file's name.
"""

from __future__ import annotations

import io
import re
import struct
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

MAX_HEADER_BYTES = 1 << 20
MAX_FACES = 20_000_000

_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": ""}
_TYPES = {
    **dict.fromkeys(["char", "int8"], "i1"),
    **dict.fromkeys(["uchar", "uint8"], "u1"),
    **dict.fromkeys(["short", "int16"], "i2"),
    **dict.fromkeys(["ushort", "uint16"], "u2"),
    **dict.fromkeys(["int", "int32"], "i4"),
    **dict.fromkeys(["uint", "uint32"], "u4"),
    **dict.fromkeys(["float", "float32"], "f4"),
    **dict.fromkeys(["double", "float64"], "f8"),
    "int64": "i8",
    "uint64": "u8",
}
_COLOR_NAMES = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_SPLAT_NAMES = ("f_dc_0", "f_dc_1", "f_dc_2")  # a Gaussian splat's colour, as a spherical harmonic of order 0
_FIRST_HARMONIC = 0.28209479  # 1 / sqrt(4 pi)


@dataclass
class Element:
    count: int
    properties: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a list has two types


@dataclass
class Header:
    byte_order: str  # empty for text
    elements: dict[str, Element]
    length: int

    def count(self, name: str) -> int:
        return self.elements[name].count if name in self.elements else 0


def read_header(content: bytes) -> Header:
    if not content.startswith(b"ply"):
        raise ValueError("it does not begin with 'ply'")
    end = re.search(rb"^end_header[ \t]*\r?\n", content[:MAX_HEADER_BYTES], re.MULTILINE)
    if end is None:
        raise ValueError("it is truncated: the header has no end")
    byte_order, elements = None, {}
    for number, line in enumerate(content[: end.start()].decode("latin-1").splitlines(), 1):
        try:
            match line.split():
                case ["format", name, *_]:
                    byte_order = _BYTE_ORDERS[name]
                case ["element", name, count] if count.isdecimal():
                    element = elements[name] = Element(int(count))
                case ["property", "list", length, entry, name] if elements:
                    element.properties[name] = (_TYPES[length], _TYPES[entry])
                case ["property", kind, name] if elements:
                    element.properties[name] = (_TYPES[kind],)
                case ["element" | "property", *_]:
                    raise KeyError(line)
        except KeyError:
            raise ValueError(f"line {number} of the header makes no sense: {line[:60]!r}") from None
    if byte_order is None:
        raise ValueError("the header names no format")
    if "vertex" in elements and not {"x", "y", "z"} <= elements["vertex"].properties.keys():
        raise ValueError("its vertices lack x, y or z")
    return Header(byte_order, elements, end.end())


def check_length(header: Header, content: bytes) -> None:
    """Refuse a body that is too short for what the header promises."""
    if header.byte_order:
        unit, found = "bytes", len(content) - header.length
        needed = sum(element.count * _least_bytes(name, element) for name, element in header.elements.items())
    else:
        unit, found = "lines", content.count(b"\n", header.length) + (not content.endswith(b"\n"))
        needed = sum(element.count for element in header.elements.values())
    if found < needed:
        raise ValueError(f"it is truncated: the header promises {needed:,} {unit} of data, not {found:,}")


def _least_bytes(name: str, element: Element) -> int:
    sizes = [[int(kind[1:]) for kind in kinds] for kinds in element.properties.values()]
    corners = next((size[1] * 3 for size in sizes if len(size) == 2 and name == "face"), 0)
    return sum(size[0] for size in sizes) + corners


def vertex_table(header: Header, content: bytes) -> np.ndarray | None:
    """A row for each vertex, under the file's own names. None unless they come first and hold no lists."""
    vertices = header.elements["vertex"]
    first = next(element for element in header.elements.values() if element.count)
    if first is not vertices or any(len(kinds) > 1 for kinds in vertices.properties.values()):
        return None
    layout = np.dtype([(name, header.byte_order + kinds[0]) for name, kinds in vertices.properties.items()])
    if header.byte_order:
        return np.frombuffer(content, layout, vertices.count, header.length)
    body, columns = io.BytesIO(content[header.length :]), range(len(vertices.properties))
    return np.rec.fromarrays(
        list(np.loadtxt(body, usecols=columns, max_rows=vertices.count, ndmin=2).T), layout
    )


def read_plain_body(
    header: Header, content: bytes
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None] | None:
    """Vertices, colours and faces. None unless the file is binary: vertices, then bare polygons."""
    order = header.byte_order
    names = [name for name, element in header.elements.items() if element.count]
    if not order or names[:2] not in (["vertex"], ["vertex", "face"]):
        return None
    if (table := vertex_table(header, content)) is None:
        return None
    faces = None
    if "face" in names:
        match list(header.elements["face"].properties.values()):
            case [(length, entry)] if "f" not in length + entry:
                body = memoryview(content)[header.length + table.nbytes :]
                faces = _triangles(body, header.count("face"), order + length, order + entry)
            case _:
                return None
    return np.stack([table[axis] for axis in "xyz"], axis=1), colors_in(table), faces


def _triangles(body: memoryview, count: int, length: str, entry: str) -> np.ndarray:
    """Polygons, each a length and that many corners, split into fans."""
    rows = np.frombuffer(body, [("length", length), ("corners", entry, (3,))], count)
    if (rows["length"] == 3).all():
        return rows["corners"]
    head, step = np.dtype(length).itemsize, np.dtype(entry).itemsize
    read_length = struct.Struct(length[0] + {1: "B", 2: "H", 4: "I", 8: "Q"}[head]).unpack_from
    firsts, seconds, at = array("q"), array("q"), 0
    for _ in range(count):
        first = at + head
        if first > len(body) or (at := first + step * read_length(body, at)[0]) > len(body):
            raise ValueError("it is truncated: there are fewer faces than the header promises")
        fan = range(first + step, at - step, step)
        firsts.extend([first] * len(fan))
        seconds.extend(fan)
        if len(firsts) > MAX_FACES:
            raise ValueError(f"its polygons make more than {MAX_FACES:,} triangles, which is the limit")
    from_each_byte = np.ndarray(len(body) - step + 1, entry, body, strides=(1,))
    return from_each_byte[np.stack([firsts, seconds, np.add(seconds, step)], axis=1)]


def colors_in(table: np.ndarray | None) -> np.ndarray | None:
    """The colours in a table of vertices, on the file's own scale."""
    if table is None:
        return None
    spelled = {name.lower(): name for name in table.dtype.names or ()}
    for names in _COLOR_NAMES:
        if set(names) <= spelled.keys():
            return np.column_stack([table[spelled[name]] for name in names])
    if is_splat(spelled):
        harmonics = np.column_stack([table[spelled[name]] for name in _SPLAT_NAMES])
        return (0.5 + _FIRST_HARMONIC * harmonics).clip(0, 1)
    return None


def is_splat(properties: Iterable[str]) -> bool:
    """Whether vertices with these properties are Gaussian splats."""
    return set(_SPLAT_NAMES) <= {name.lower() for name in properties}
