"""What the benchmarks on single objects share: each object has a point cloud and a stored picture."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from spatial_evals.data.cache import lock
from spatial_evals.data.catalogue import DataFile, Origin
from spatial_evals.data.offline import NotFetchedError
from spatial_evals.errors import InputError, MissingDataError, warn_once
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.files.reading import read_bytes
from spatial_evals.files.rows import Row
from spatial_evals.files.tensors import read_pickle
from spatial_evals.files.writing import atomic
from spatial_evals.options import Options, Shapes
from spatial_evals.records import Asset, Item

_REPOSITORY = "LLM-class-group/Revisiting-3D-LLM-Benchmarks"
_COMMIT = "bd12fbe0dadfc554a9358e9ec93f498638bcd219"
_BY_HAND = f"https://github.com/{_REPOSITORY} at commit {_COMMIT[:7]}"
_MAX_PICKLE_BYTES = 64 << 20
_FILES = {"points": "points/{}.npy", "image": "images/{}.png"}


def _unpickle(source: Path, target: Path, keep: bool) -> None:
    """Save a pickled array as a NumPy file, without running the pickle."""
    try:
        cloud = read_pickle(io.BytesIO(read_bytes(source, _MAX_PICKLE_BYTES)), str(source))
        if not isinstance(cloud, np.ndarray) or cloud.shape[1:] != (6,):
            raise InputError(f"{source} is not an array of N x 6 numbers. Get it again.")
        with atomic(target) as file:
            np.save(file, cloud, allow_pickle=False)
    except InputError as error:
        raise error if keep else NotFetchedError(f"The download is damaged. {error}") from None
    finally:
        if not keep:
            source.unlink()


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
    cloud_source: ClassVar[str]  # in the study's repository, with {} for the object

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
        if path.suffix != ".npy":
            raise MissingDataError(f"{path} is missing. Copy it from {_BY_HAND}.")
        if self.options.only_present:
            raise MissingDataError(f"{path} is missing.")
        from spatial_evals.data.download import download

        name = self.cloud_source.format(path.stem)
        origin = Origin(url=f"https://raw.githubusercontent.com/{_REPOSITORY}/{_COMMIT}/{name}")
        published = path.with_suffix(Path(name).suffix)
        with lock(path.with_suffix("")):  # or another process could remove the pickle under us
            if not path.is_file():
                is_users = published.is_file()
                file = DataFile(
                    origins=(origin,), instructions=f"The cloud {path.name} comes from {name} in {_BY_HAND}."
                )
                download(file, published, quiet=True)
                if published != path:
                    _unpickle(published, path, keep=is_users)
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
