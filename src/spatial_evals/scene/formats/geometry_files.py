"""Reading meshes and point clouds: PLY, OBJ, GLB and NPY, packed with gzip or not.

A PLY file's vertices keep their order and number, because ScanNet's segments refer to them by index.
Materials and textures become vertex colours, in sRGB.
"""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field

from spatial_evals.errors import InputError, warn_once
from spatial_evals.files.reading import decode, read_bytes
from spatial_evals.options import Options, Shapes, choose
from spatial_evals.records import Geometry
from spatial_evals.scene.formats import glb, ply

MAX_BYTES = 1 << 30
MAX_TEXT_BYTES = 1 << 28  # OBJ and text PLY, which take many times their size to parse
MAX_VERTICES = 20_000_000
MAX_FACES = ply.MAX_FACES
MAX_COORDINATE = 1e9

SUFFIXES = (".ply", ".obj", ".glb", ".npy")

_PLAIN_GREY = 190
_Arrays = tuple[np.ndarray, np.ndarray | None, np.ndarray | None]  # vertices, colours, faces
_Reader = Callable[[bytes, Path], _Arrays]


GlbColors = Literal["linear", "srgb"]


class MeshOptions(Options):
    """How a user's meshes are read."""

    glb_colors: Annotated[GlbColors, Shapes.PROMPT] = Field(
        default="linear",
        description="GLB files' vertex and material colours: linear as glTF says, or srgb if they look pale.",
    )


class _TooLarge(ValueError):
    pass


def geometry_format(path: Path) -> str | None:
    """The file's format, such as ``.ply``, going by its name."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in SUFFIXES else None


def read_geometry(path: Path | str, up: str | None = None, glb_colors: GlbColors = "linear") -> Geometry:
    """A mesh, or a point cloud if the file has no faces. A file that is unfit raises InputError.

    The result is z up. ``up`` is the file's own upward axis, ``y`` or ``z``: by default y only for GLB.
    ``glb_colors="srgb"`` is for GLB files whose exporter, against the standard, stored sRGB colours.
    """
    path = Path(path)
    suffix = geometry_format(path)
    if suffix is None:
        raise InputError(f"{path} is not a mesh or a point cloud. Give one of: {', '.join(SUFFIXES)}.")
    choose("glb_colors", glb_colors, get_args(GlbColors), "read_geometry")
    read_glb = partial(_read_glb, linear=glb_colors == "linear")
    readers: dict[str, _Reader] = {".ply": _read_ply, ".obj": _read_obj, ".glb": read_glb, ".npy": _read_npy}
    limit = MAX_TEXT_BYTES if suffix == ".obj" else MAX_BYTES
    try:
        if path.is_file():
            _within(path.stat().st_size, limit, "bytes")
        content = read_bytes(path, limit)
        if suffix == ".obj" or (suffix == ".ply" and not content.startswith(b"ply")):  # text from an editor
            content = decode(content, path, "latin_1").encode()  # any code page will do for numbers
        if not content or content.isspace():
            raise ValueError("it is empty")
        geometry = _checked(*readers[suffix](content, path))
    except InputError:
        raise
    except _TooLarge as error:
        raise InputError(f"{path} is too large: {error}. Simplify it or take a sample of it.") from None
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}. Download or export it again.") from None
    if up == "y" or (up is None and suffix == ".glb"):
        return replace(geometry, vertices=geometry.vertices[:, [0, 2, 1]] * (1, -1, 1))
    return geometry


def _within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise _TooLarge(f"it has {count:,} {what}, and the limit is {limit:,}")


def _checked(vertices: np.ndarray, colors: np.ndarray | None, faces: np.ndarray | None) -> Geometry:
    if not len(vertices):
        raise ValueError("it is empty: there are no vertices")
    if vertices.ndim != 2 or vertices.shape[1] != 3:
        raise ValueError("it is truncated or damaged: a vertex lacks x, y or z")
    _within(len(vertices), MAX_VERTICES, "vertices")
    if not np.isfinite(vertices).all():
        bad = np.flatnonzero(~np.isfinite(vertices).all(axis=1))
        raise ValueError(
            f"{len(bad):,} of {len(vertices):,} vertices are NaN or infinite, the first at index {bad[0]}"
        )
    vertices = vertices.astype(np.float64)
    if (reach := max(vertices.max(), -vertices.min())) > MAX_COORDINATE:
        raise ValueError(f"a coordinate reaches {reach:.3g}, and the limit is {MAX_COORDINATE:g}")
    if faces is not None and len(faces):
        _within(len(faces), MAX_FACES, "faces")
        for index in (faces.min(), faces.max()):
            if not 0 <= index < len(vertices):
                raise ValueError(f"a face uses vertex {index}, but there are only {len(vertices):,}")
        faces = faces.astype(np.int32)
    else:
        faces = None
    return Geometry(vertices, None if colors is None else _as_bytes(colors), faces)


def _as_bytes(colors: np.ndarray) -> np.ndarray:
    """Colours on a scale to 1, 255 or (as 16-bit integers) 65,535, as bytes."""
    if colors.dtype == np.uint8:
        return colors
    if not np.isfinite(colors).all():
        raise ValueError("some colours are NaN or infinite")
    top = colors.max()
    scale = 255.0 if top <= 1.01 else 1 / 257 if colors.dtype.str[1:] == "u2" and top > 255 else 1.0
    return np.rint(colors * scale).clip(0, 255).astype(np.uint8)


def _read_npy(content: bytes, path: Path) -> _Arrays:
    try:
        table = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # NumPy lets its tokeniser's errors through
        raise ValueError(f"it is truncated, or not a NumPy array of numbers ({error})") from None
    if table.dtype.kind not in "fiu":
        raise ValueError(f"it holds {table.dtype}, not numbers")
    if table.shape[1:] not in ((3,), (6,)):
        raise ValueError(f"its shape is {table.shape}, not N x 3 (x, y, z) or N x 6 (with red, green, blue)")
    return table[:, :3], table[:, 3:] if table.shape[1] == 6 else None, None


def _read_ply(content: bytes, path: Path) -> _Arrays:
    header = ply.read_header(content)
    _within(header.count("vertex"), MAX_VERTICES, "vertices")
    _within(header.count("face"), MAX_FACES, "faces")
    if not header.count("vertex"):
        return np.empty((0, 3)), None, None
    ply.check_length(header, content)
    if plain := ply.read_plain_body(header, content):
        return plain
    if not header.byte_order:
        _within(len(content), MAX_TEXT_BYTES, "bytes of text")
        lines = (line for line in content[header.length :].splitlines() if line.strip())
        content = content[: header.length] + b"\n".join(lines) + b"\n"
    vertices, colors, faces = _joined(_parts(content, path, "ply", fix_texture=False))
    if len(vertices) < header.count("vertex") or (0 if faces is None else len(faces)) < header.count("face"):
        raise ValueError("it is truncated: there are fewer vertices or faces than the header promises")
    # trimesh knows one spelling and one scale of a PLY file's colours.
    stated = ply.colors_in(ply.vertex_table(header, content))
    return vertices, colors if stated is None else stated, faces


def _read_obj(content: bytes, path: Path) -> _Arrays:
    from trimesh import Trimesh
    from trimesh.exchange.obj import load_obj

    # trimesh passes over lines with indents or tabs, and does not know comments.
    content = b"\n".join(line.strip() for line in content.replace(b"\t", b" ").splitlines())
    content = re.sub(rb"(?m)^((?:v[tn]?|f) [^#\n]*)?#.*", rb"\1", content).replace(b"\\\n", b" ")
    _refuse_misread_obj(content)
    parts = []
    with _loading(path) as resolver:
        loaded = load_obj(io.BytesIO(content), resolver)  # trimesh.load would clip colours that run to 255
        for part in loaded["geometry"].values() if "geometry" in loaded else [loaded]:
            visual = part.get("visual") if b"mtllib" in content else None
            shape = Trimesh(part["vertices"], part.get("faces"), visual=visual, process=False)
            vertices, from_material, faces = _placed(shape, np.eye(4), linear=False)
            parts.append((vertices, part.get("vertex_colors", from_material), faces))
    triangles = sum(max(0, len(corners.split()) - 2) for corners in re.findall(rb"\nf (.*)", b"\n" + content))
    if triangles != sum(len(faces) for _, _, faces in parts if faces is not None):
        raise ValueError("its faces write their corners in several ways, and some cannot be read")
    return _joined(parts)


def _refuse_misread_obj(content: bytes) -> None:
    """What trimesh would read wrongly, and in silence."""
    last = content.rstrip().rpartition(b"\n")[2].split()
    if (last[:1] == [b"f"] and len(last) < 4) or (last[:1] == [b"v"] and len(last) in (1, 2, 3, 6)):
        raise ValueError("it is truncated: its last line breaks off")
    if re.search(rb"\nf(?: .*)? 0(?![0-9])", content):
        raise ValueError("a face uses vertex 0, but OBJ counts from 1")
    backwards = re.search(rb"\nf .*-", content)
    if backwards and re.search(rb"\nv[t ]", content[backwards.end() :]):
        raise ValueError("a face with negative indices comes before the last vertex; give positive ones")
    if re.search(rb"(?m)^v(?: +\S+){6}", content) and re.search(rb"(?m)^v(?: +\S+){3,5} *$", content):
        raise ValueError("only some of its vertices have colours")


def _read_glb(content: bytes, path: Path, linear: bool) -> _Arrays:
    glb.read_document(content)  # for its errors
    return _joined(_parts(glb.for_linear_colors(content) if linear else content, path, "glb", linear))


@contextmanager
def _loading(path: Path) -> Iterator[Any]:
    """Gives trimesh the files beside this one, and turns its failures into ValueError."""
    import trimesh

    class Resolver(trimesh.resolvers.FilePathResolver):
        def get(self, name: str) -> Any:
            try:
                return super().get(name)
            except (OSError, ValueError):  # trimesh goes on in silence
                warn_once(f"{path} loses colours without {name[:200]}. Put that file in the same folder.")
                raise

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NaNs and the like get our own message
            yield Resolver(str(path))
    except _TooLarge:
        raise
    except Exception as error:  # trimesh raises whatever its parsers run into
        raise ValueError(f"it is truncated or damaged ({type(error).__name__}: {error})") from None


def _parts(content: bytes, path: Path, file_type: str, linear: bool = False, **options: Any) -> list[_Arrays]:
    """Each placed mesh or cloud in the file, as trimesh reads it."""
    import trimesh

    with _loading(path) as resolver:
        scene = trimesh.load(
            io.BytesIO(content), file_type, resolver, force="scene", process=False, **options
        )
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        shapes = [
            (matrix, scene.geometry[name])
            for matrix, name in placed
            if isinstance(scene.geometry[name], trimesh.Trimesh | trimesh.PointCloud)
        ]
        # A small file can place one mesh many times.
        _within(sum(len(shape.vertices) for _, shape in shapes), MAX_VERTICES, "vertices")
        _within(sum(len(getattr(shape, "faces", ())) for _, shape in shapes), MAX_FACES, "faces")
        return [_placed(shape, matrix, linear) for matrix, shape in shapes if len(shape.vertices)]


def _placed(shape: Any, matrix: np.ndarray, linear: bool) -> _Arrays:
    faces = np.asarray(shape.faces) if len(getattr(shape, "faces", ())) else None
    if faces is not None and np.linalg.det(matrix[:3, :3]) < 0:
        faces = faces[:, ::-1]
    vertices = np.asarray(shape.vertices) @ matrix[:3, :3].T + matrix[:3, 3]
    return vertices, _vertex_colors(shape, linear), faces


def _vertex_colors(shape: Any, linear: bool) -> np.ndarray | None:
    visual = shape.visual
    colors: Any
    if linear and (exact := getattr(shape, "vertex_attributes", {}).get(glb.EXACT_COLORS)) is not None:
        colors = glb.to_srgb(exact)
    elif visual.kind == "texture":
        colors = visual.vertex_attributes.get("color")
        if colors is None and visual.uv is not None:
            colors = visual.material.to_color(visual.uv)
        if colors is None:
            colors = visual.material.main_color
    else:
        colors = visual.vertex_colors if visual.kind else ()
        if linear and len(colors):  # of a cloud, which keeps no other attributes
            colors = glb.to_srgb(np.asarray(colors))
    if not len(colors):
        return None
    return np.broadcast_to(_as_bytes(np.asarray(colors)[..., :3]), (len(shape.vertices), 3)).copy()


def _joined(parts: list[_Arrays]) -> _Arrays:
    if len(parts) <= 1:
        return parts[0] if parts else (np.empty((0, 3)), None, None)
    starts = np.cumsum([0, *(len(part[0]) for part in parts)])
    colors = [np.full(part[0].shape, _PLAIN_GREY, np.uint8) if part[1] is None else part[1] for part in parts]
    faces = [part[2] + start for part, start in zip(parts, starts, strict=False) if part[2] is not None]
    return (
        np.concatenate([part[0] for part in parts]),
        np.concatenate(colors) if any(part[1] is not None for part in parts) else None,
        np.concatenate(faces) if faces else None,
    )
