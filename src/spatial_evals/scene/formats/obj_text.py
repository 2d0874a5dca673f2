"""OBJ text, rewritten into the plain form that trimesh reads correctly.

Problems raise ValueError; `geometry_files` adds the file's name.
"""

from __future__ import annotations

import itertools
import re

import numpy as np

_COUNTED = (b"v", b"vt", b"vn")  # what the parts of a face's corner refer to


def tidied(content: bytes) -> bytes:
    """Without indents, comments after numbers, or indices that count backwards."""
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\t", b" ")
    content = re.sub(rb"(?m)^ +", b"", content)
    content = re.sub(rb"(?m)^((?:v[tn]?|f) [^#\n]*)#.*", rb"\1", content)
    content = re.sub(rb"(?m)^#.*", b"", content).replace(b"\\\n", b" ")
    last = content.rstrip().rpartition(b"\n")[2].split()
    if (last[:1] == [b"f"] and len(last) < 4) or (last[:1] == [b"v"] and len(last) in (1, 2, 3, 6)):
        raise ValueError("it is truncated: its last line breaks off")
    if re.search(rb"(?m)^f .*-", content):
        content = _counted_forwards(content)
    if re.search(rb"(?m)^f(?: .*)? 0(?![0-9])", content):
        raise ValueError("a face uses vertex 0, but OBJ counts from 1")
    return content


def _counted_forwards(content: bytes) -> bytes:
    """-1 is the last vertex before its face. trimesh would take the last one in the file."""
    counts, lines = dict.fromkeys(_COUNTED, 0), content.split(b"\n")

    def forwards(kind: bytes, index: bytes) -> bytes:
        if not (index.startswith(b"-") and index[1:].isdigit()):
            return index
        if not 0 < -int(index) <= counts[kind]:
            raise ValueError(f"a face uses index {int(index)}, but only {counts[kind]} come before it")
        return b"%d" % (counts[kind] + 1 + int(index))

    for number, line in enumerate(lines):
        kind, _, rest = line.partition(b" ")
        if kind in counts:
            counts[kind] += 1
        elif kind == b"f":
            corners = (b"/".join(map(forwards, _COUNTED, corner.split(b"/"))) for corner in rest.split())
            lines[number] = b" ".join([kind, *corners])
    return b"\n".join(lines)


def bare(content: bytes) -> bytes:
    """Only vertices and faces. trimesh renumbers vertices that have materials, normals or textures."""
    return re.sub(rb"/\S*", b"", re.sub(rb"(?m)^(?:mtllib|usemtl|v[tn]|[ogs]) .*", b"", content))


def numbered(content: bytes) -> bytes:
    """With each vertex's index as its x, by which it is known again after renumbering."""
    indices = itertools.count()
    return re.sub(rb"(?m)^v .*", lambda _: b"v %d 0 0" % next(indices), content)


def stated_colors(content: bytes) -> tuple[list[int], np.ndarray]:
    """Which vertices have three numbers after their position, and those, on the file's own scale."""
    found = re.findall(rb"(?m)^v (?: *\S+ +\S+ +\S+ +(\S+ +\S+ +\S+))?", content)
    indices = [index for index, color in enumerate(found) if color]
    return indices, np.loadtxt(filter(None, found), ndmin=2) if indices else np.empty((0, 3))
