"""What the benchmarks on single objects share: each object has a point cloud and a stored picture."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from spatial_evals.data.catalogue import Origin
from spatial_evals.data.offline import NotFetchedError, is_offline
from spatial_evals.errors import MissingDataError, warn_once
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.files.rows import Row
from spatial_evals.options import Options, Shapes
from spatial_evals.records import Asset, Item

_FILES = {"points": "points/{}.npy", "image": "images/{}.png"}


class SingleObjectOptions(Options):
    only_present: Annotated[Literal["clouds", "pictures"] | None, Shapes.SELECTION] = Field(
        default=None,
        description="Ask only about objects whose cloud, or stored picture, is in the data folder.",
    )


class ObjectBenchmark(Benchmark):
    """An item's scene is its object, so intervals are clustered by object."""

    options_model: ClassVar[type[Options]] = SingleObjectOptions
    options: SingleObjectOptions
    folder: ClassVar[str]
    clouds_url: ClassVar[str | None] = None  # a folder of NAME.npy files
    _failure: NotFetchedError | None = None

    def object_id(self, row: Row, field: str) -> str:
        name = row.id(field).removesuffix(".npy")
        if not re.fullmatch(r"\w[\w .-]{0,200}", name):
            raise row.error(f"{field} must be a plain file name, but is {name[:60]!r}.")
        return name

    def assets(self, object_id: str) -> dict[str, Asset]:
        return {kind: self._asset(self._path(kind, object_id)) for kind in _FILES}

    def _asset(self, path: Path) -> Asset:
        # Size and time stand for the content: scoring must not read every cloud.
        state = path.stat() if path.is_file() else None
        key = f"{path}:{state.st_size}:{state.st_mtime_ns}" if state else str(path)
        return Asset(key, partial(self._require, path))

    def _require(self, path: Path) -> Path:
        if path.is_file():
            return path
        if path.suffix == ".npy" and path.with_suffix(".pkl").is_file():
            raise MissingDataError(
                f"{path} is missing. The .pkl file beside it is a pickle, which can run code and is never "
                "opened. Save its N x 6 array with numpy.save."
            )
        if path.suffix != ".npy" or not self.clouds_url or self.options.only_present:
            raise MissingDataError(f"{path} is missing.")
        from spatial_evals.data.download import download

        if self._failure:  # or a host that is out of reach would be waited for once for each cloud
            raise self._failure
        try:
            download([Origin(url=f"{self.clouds_url}/{path.name}")], path)
        except NotFetchedError as error:
            self._failure = None if is_offline() else error
            raise
        return path

    def _path(self, kind: str, object_id: str) -> Path:
        return self.data.root / self.folder / _FILES[kind].format(object_id)

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        wanted = self.options.only_present
        if wanted is None:
            return items
        kind = "points" if wanted == "clouds" else "image"
        present = [item for item in items if self._path(kind, item.scene_id).is_file()]
        if 0 < len(present) < len(items):
            warn_once(
                f"{len(items) - len(present):,} of {len(items):,} items of {self.entry.name} are left out, "
                f"as their {wanted} are absent. The score is not the whole benchmark's."
            )
        # With none present, a run stops at the context's check, while a finished log can still be scored.
        return present or items
