"""Files that stand in for the renderer's work: ready-made pictures, and the study's choice of views."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from PIL import Image, ImageOps

from spatial_evals.errors import InputError, MissingFilesError, examples
from spatial_evals.files.reading import read_text
from spatial_evals.records import Asset
from spatial_evals.scene.render.cache import cached_picture
from spatial_evals.scene.render.fitting import on_white
from spatial_evals.scene.render.overlay import grid_shape, tile
from spatial_evals.scene.render.views import BIRD, SIDES
from spatial_evals.signature import file_hash, short_hash

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_VIEW_CODES = dict(zip("01234", (BIRD, *SIDES), strict=True))
_VIEW_LINE = re.compile(r"""\s*["']?(.+?)["']?[\s:,;]+["']?([0-4])["']?\s*""")


class PictureFolder:
    """Pictures named OWNER_VIEW.png, such as scene0011_00_bird.png, here or one folder down."""

    def __init__(self, root: Path, width: int | None):
        self._root, self._width = root, width
        self._hash = cache(file_hash)

    @cached_property
    def _files(self) -> dict[str, Path]:
        paths = [*sorted(self._root.glob("*/*")), *sorted(self._root.glob("*"))]
        pictures = (path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())
        return {re.sub("_bev$", f"_{BIRD}", path.stem): path for path in pictures}

    def _names(self, owner: str, views: Sequence[str]) -> list[str]:
        whole = f"{owner}_multiview"
        return [whole] if tuple(views) == SIDES and whole in self._files else [f"{owner}_{v}" for v in views]

    def _paths(self, names: Sequence[str]) -> list[Path]:
        if missing := [f"{name}.png" for name in names if name not in self._files]:
            problem = f"lacks {examples(missing)}" if self._root.is_dir() else "is not a folder"
            raise MissingFilesError(
                f"pictures: {self._root} {problem}. Add the pictures, or drop the option to have them drawn.",
                [self._root / name for name in missing],
            )
        return [self._files[name] for name in names]

    def check(self, wanted: Sequence[tuple[str, Sequence[str]]]) -> None:
        for path in self._paths(
            sorted({name for owner, views in wanted for name in self._names(owner, views)})
        ):
            _read(path)

    def picture(self, owner: str, views: Sequence[str]) -> Asset:
        paths = self._paths(self._names(owner, views))
        return cached_picture(
            ["ready-made", list(map(self._hash, paths)), self._width], lambda: self._joined(paths)
        )

    def _joined(self, paths: Sequence[Path]) -> Image.Image:
        images = list(map(_read, paths))
        width = max(1, (self._width or images[0].width) // grid_shape(len(images))[0])
        size = (width, max(1, round(width * images[0].height / images[0].width)))
        return tile([ImageOps.pad(image, size, Image.Resampling.LANCZOS, "white") for image in images])

    def fingerprint(self, owners: Sequence[str]) -> str:
        """A hash of these scenes' or questions' pictures."""
        wanted = set(owners)
        own = sorted(name for name in self._files if name.rpartition("_")[0] in wanted)
        return short_hash(f"{name}:{self._hash(self._files[name])}" for name in own) if own else "unknown"


def _read(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return on_white(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path}: {error}. Replace it.") from None


def read_view_file(path: Path) -> dict[str, str]:
    """Each question's view, from lines of ``QUESTION_ID: CODE``."""
    views: dict[str, str] = {}
    for number, line in enumerate(read_text(path, 1 << 26).splitlines(), 1):
        if not line.strip():
            continue
        found = _VIEW_LINE.fullmatch(line) if len(line) < 300 else None
        if found is None:
            raise InputError(
                f"{path}, line {number}: expected QUESTION_ID: CODE, with 0 for the view from above and "
                f"1 to 4 for the sides {', '.join(SIDES)}, but found {line[:60]!r}."
            )
        if views.setdefault(found[1], _VIEW_CODES[found[2]]) != _VIEW_CODES[found[2]]:
            raise InputError(f"{path}, line {number}: {found[1]} has two different views. Keep one.")
    return views
