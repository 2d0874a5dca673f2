"""What names a mesh or a cloud in signatures and caches: all that decides its shape and its colours."""

from __future__ import annotations

import codecs
import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_bytes, read_text
from spatial_evals.scene.formats import glb, ply
from spatial_evals.scene.formats.geometry_files import MAX_BYTES, MAX_TEXT_BYTES, GlbColors, geometry_format
from spatial_evals.signature import file_hash, short_hash


def file_stamp(*paths: Path) -> str:
    """Cheap text that changes when one of these files does."""
    facts = ((path.resolve(), path.stat()) for path in paths)
    parts = [f"{path}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}" for path, stat in facts]
    return short_hash(parts) + short_hash(["", *parts])


def geometry_hash(path: Path, glb_colors: GlbColors = "linear") -> str:
    """Covers the file, its materials and textures, and how its colours are read. Cheap when repeated.

    Where the file alone decides and its colours are taken as they are stored, this is the file's SHA-256.
    """
    stamp = file_stamp(path)
    names, is_splat = _inspect(path, stamp)
    files = _beside(path, names)
    if geometry_format(path) == ".obj":
        files += _beside(path, [name for file in files for name in _textures(file, file_stamp(file))])
    parts = [_hash(file, file_stamp(file)) for file in files]
    parts += ["splat"] * is_splat + ["linear"] * (geometry_format(path) == ".glb" and glb_colors == "linear")
    return short_hash([_hash(path, stamp), *parts], 64) if parts else _hash(path, stamp)


def _beside(mesh: Path, names: tuple[str, ...] | list[str]) -> list[Path]:
    """Each file that trimesh may take for one of these names."""
    spellings = (spelt for name in names for spelt in (name, name.lstrip("/"), name.rpartition("/")[2]))
    return list(filter(os.path.isfile, (mesh.parent / spelt for spelt in dict.fromkeys(spellings))))


@lru_cache(maxsize=4096)
def _hash(path: Path, stamp: str) -> str:
    return file_hash(path)


@lru_cache(maxsize=4096)
def _inspect(path: Path, stamp: str) -> tuple[tuple[str, ...], bool]:
    """The other files that a mesh names, and whether it holds Gaussian splats."""
    suffix = geometry_format(path)
    with suppress(ValueError, AttributeError, TypeError):  # reading the geometry is what reports damage
        if suffix == ".obj":
            return _stated("mtllib", read_text(path, MAX_TEXT_BYTES)), False
        if suffix == ".glb":
            images = glb.read_document(read_bytes(path, MAX_BYTES)).get("images", ())
            uris = (image.get("uri", "data:") for image in images)
            return tuple(uri for uri in uris if not uri.startswith("data:")), False
        if suffix == ".ply":
            content = read_bytes(path, MAX_BYTES).removeprefix(codecs.BOM_UTF8)
            header = ply.read_header(content)
            names = _stated("comment TextureFile", content[: header.length].decode(errors="replace"))
            return names, "vertex" in header.elements and ply.is_splat(header.elements["vertex"].properties)
    return (), False


@lru_cache(maxsize=4096)
def _textures(materials: Path, stamp: str) -> tuple[str, ...]:
    try:
        return _stated("map_Kd", read_bytes(materials, MAX_TEXT_BYTES).decode(errors="replace"))
    except InputError:
        return ()


def _stated(keyword: str, text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in re.findall(rf"(?i){keyword}[ \t]([^\r\n]+)", text))
