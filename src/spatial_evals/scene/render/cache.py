"""The render cache: pictures as files, each drawn once however many threads and processes ask."""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

from PIL import Image, PngImagePlugin

from spatial_evals.data.cache import cache_folder, sparing_lock
from spatial_evals.files.writing import WriteError, atomic
from spatial_evals.progress import progress
from spatial_evals.records import Asset

RENDERER_VERSION = 2  # raise it whenever the same input gives other pixels
DRAWING_VERSION = 1  # raise it too, unless only the views of rooms change
NOTE = "spatial_evals"  # text under this key of an image's `info` is kept in its file

_MAX_THREADS = 4  # each holds a scene and a depth buffer
_ENDS = {".png": b"IEND\xaeB`\x82", ".jpg": b"\xff\xd9"}


def cached_picture(key: Any, draw: Callable[[], Image.Image]) -> Asset:
    """An Asset that calls ``draw`` when its path is first needed, unless the cache has the picture.

    ``key`` is any JSON value that names all that decides the pixels. The renderer's version is added.
    """
    name = _name([RENDERER_VERSION, key])
    return Asset(name, lambda: _cached(f"{name}.png", lambda file: save_png(draw(), file)))


def cached_jpeg(key: Any, encode: Callable[[], bytes]) -> Path:
    def save(file: Path) -> None:
        content = encode()
        with atomic(file) as stream:
            stream.write(content)

    return _cached(f"{_name(key)}.jpg", save)


def _name(key: Any) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def _cached(name: str, save: Callable[[Path], None]) -> Path:
    file = cache_folder("renders") / name[:2] / name
    if not _is_whole(file):
        with sparing_lock(file):
            try:
                if not _is_whole(file):
                    save(file)
            except WriteError as error:
                raise WriteError(f"{error} SPATIAL_EVALS_CACHE moves the cache.") from error
    return file


def _is_whole(file: Path) -> bool:
    end = _ENDS[file.suffix]
    try:
        with file.open("rb") as stream:
            stream.seek(-len(end), os.SEEK_END)
            return stream.read() == end
    except OSError:
        return False


def save_png(image: Image.Image, file: Path) -> None:
    notes = PngImagePlugin.PngInfo()
    if NOTE in image.info:
        notes.add_text(NOTE, image.info[NOTE])
    with atomic(file) as stream:
        # Run-length coding is several times faster than the default, for files of much the same size.
        image.save(stream, "PNG", pnginfo=notes, compress_level=1, compress_type=zlib.Z_RLE)


def draw_all(groups: Iterable[Sequence[Asset]], description: str = "Rendering") -> None:
    """Draw pictures ahead of need, with progress. One thread takes a whole group, such as a scene's.

    Threads, not processes: NumPy and Pillow release the interpreter's lock, and threads neither import
    the host's main module again nor fail inside its worker processes.
    """
    distinct = [list(dict.fromkeys(group)) for group in groups]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    stopped = Event()
    with (
        progress(description, sum(map(len, distinct))) as advance,
        ThreadPoolExecutor(min(cores, _MAX_THREADS)) as pool,
    ):

        def draw_group(assets: list[Asset]) -> None:
            for asset in assets:
                if not stopped.is_set():
                    asset.path()
                    advance(1)

        try:
            list(pool.map(draw_group, distinct))
        finally:
            stopped.set()  # after an error or Ctrl-C, do not wait for the rest
