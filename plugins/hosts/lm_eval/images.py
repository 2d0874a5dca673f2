"""Pictures for lm-eval, which builds every request before it sends one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from spatial_evals.plugins.hosts.asking import data_url

_FILE = "spatial_evals_file"


@lru_cache(maxsize=16)
def _decoded(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


class LazyImage(Image.Image):
    """A picture file that holds no pixels until they are read. Recent pictures share theirs."""

    def __init__(self, path: Path):
        super().__init__()
        self._path = path
        self._own_pixels = None
        with Image.open(path) as header:
            self._size, self._mode = header.size, "RGB"
            self._is_png = header.format == "PNG"
        self._readonly = 1  # so that Pillow copies the shared pixels before changing them

    @property
    def im(self) -> Any:
        return _decoded(self._path).im if self._own_pixels is None else self._own_pixels

    @im.setter
    def im(self, pixels: Any) -> None:
        self._own_pixels = pixels

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        # lm-eval encodes a picture for each request, to hash it for the sample log.
        is_as_stored = self._is_png and format == "PNG" and not params and self._own_pixels is None
        if is_as_stored and hasattr(fp, "write"):
            fp.write(self._path.read_bytes())
        else:
            self.copy().save(fp, format, **params)

    def __reduce__(self) -> Any:
        return (LazyImage, (self._path,)) if self._own_pixels is None else self.copy().__reduce_ex__(2)


@cache
def lazy_images_work() -> bool:
    """LazyImage sets attributes that are private to Pillow, so it is tried on a known picture first."""
    with TemporaryDirectory() as folder:
        Image.new("RGB", (3, 2), "red").save(path := Path(folder, "known.png"))
        try:
            lazy = LazyImage(path)
            lazy.putpixel((0, 0), (0, 0, 255))  # must not reach the shared pixels
            other = LazyImage(path)
            is_still_red = other.convert("RGB").tobytes() == b"\xff\0\0" * 6
            return is_still_red and other.size == (3, 2) and other.mode == "RGB"
        except Exception:
            return False


def open_lazily(path: Path) -> Image.Image:
    image = LazyImage(path) if lazy_images_work() else _decoded(path).copy()
    image.info[_FILE] = path
    return image


def with_pictures(messages: list[dict[str, Any]], pictures: Sequence[Image.Image]) -> list[dict[str, Any]]:
    """Each file as it is, before the last message's text. As PNG, a photograph may pass a service's limit."""
    urls = ({"url": data_url(picture.info[_FILE]), "detail": "auto"} for picture in pictures)
    parts = [{"type": "image_url", "image_url": url} for url in urls]
    *earlier, last = messages
    return [*earlier, {"role": last["role"], "content": [*parts, {"type": "text", "text": last["content"]}]}]
