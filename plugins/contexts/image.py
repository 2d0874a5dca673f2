"""The benchmark's own picture, or its object drawn from a point cloud."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from spatial_evals.data.catalogue import Entry
from spatial_evals.data.retrying import in_parallel
from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.extend.context import Context
from spatial_evals.options import Options, Settings
from spatial_evals.records import Asset, Hints, Presentation, Question
from spatial_evals.scene.formats.geometry_files import read_geometry
from spatial_evals.scene.store import Scenes
from spatial_evals.signature import file_hash, short_hash


class ImageOptions(Options):
    picture: Literal["rendered", "mirrored", "stored"] = Field(
        default="rendered",
        description="For objects: draw the cloud, draw it mirrored as in the study, or send the stored PNG.",
    )
    image_size: int = Field(default=768, ge=64, le=4096, description="The side of a drawn object, in pixels.")


class OwnImage(Context):
    """Passes on a question's ``image``. Where the catalogue says ``point_clouds``, draws its ``points``."""

    options_model = ImageOptions
    options: ImageOptions
    uses_scenes = False
    sends_images = True

    def __init__(self, entry: Entry, settings: Settings, options: Any, scenes: Scenes):
        super().__init__(entry, settings, options, scenes)
        self._has_clouds = bool(entry.settings.get("point_clouds"))
        self._draws = self._has_clouds and options.picture != "stored"
        self._drawing = cache(self._drawn)
        if not self._has_clouds and (given := options.changed()):
            raise OptionError(f"{entry.name} sends its own pictures as they are. Leave out {min(given)}.")
        if not self._draws and "image_size" in options.changed():
            raise OptionError("Stored pictures are sent as they are. Leave out image_size.")

    def present(self, question: Question, hints: Hints) -> Presentation:
        picture = self._drawing(question.assets["points"]) if self._draws else question.assets["image"]
        return Presentation(images=(picture,))

    def _drawn(self, cloud: Asset) -> Asset:
        from spatial_evals.scene.render.objects import object_picture

        # By content, so that a moved data folder keeps its renderings and a judge's verdicts on them.
        file = Asset(file_hash(cloud.path()), cloud.path)
        return object_picture(file, self.options.image_size, self.options.picture == "mirrored")

    def check(self, questions: Sequence[Question]) -> None:
        if not self._has_clouds:
            return  # other benchmarks fetch their pictures on demand
        kind, noun = ("points", "cloud") if self._draws else ("image", "picture")
        assets = dict.fromkeys(question.assets[kind] for question in questions)
        if problems := in_parallel(lambda asset: asset.path(), list(assets), f"{noun.title()}s"):
            some = f" To ask about just the others, set only_present={noun}s." * (len(problems) < len(assets))
            raise type(problems[0])(
                f"{len(problems):,} of {len(assets):,} objects of {self.entry.name} have no {noun}. "
                f"{problems[0]}{some}"
            )
        for asset in assets:
            (read_geometry if self._draws else _check_png)(asset.path())

    def prepare(self, questions: Sequence[tuple[Question, Hints]]) -> None:
        if self._draws:
            from spatial_evals.scene.render.cache import draw_all

            draw_all([asset] for asset in dict.fromkeys(self.present(*pair).images[0] for pair in questions))

    def describe(self) -> dict[str, Any]:
        if not self._has_clouds:
            return {}
        described = self.options.changed() | {"picture": self.options.picture}
        if self._draws:
            from spatial_evals.scene.render import DRAWING_VERSION

            described["renderer"] = f"v{DRAWING_VERSION}"
        return described

    def signature(self) -> dict[str, str]:
        if not self._has_clouds:
            return {}
        from spatial_evals.scene.render.fitting import FIT_FIELD, MAX_BYTES, surely_fits

        if self._draws:
            return {} if surely_fits((self.options.image_size,) * 2, 1) else dict(FIT_FIELD)
        hashes, largest = [], 0
        pictures = {question.scene_id: question.assets["image"] for question in self.scenes.questions}
        for name, asset in pictures.items():
            with suppress(MissingDataError, OSError):  # scoring needs no pictures
                hashes.append(f"{name}:{file_hash(asset.path())}")
                largest = max(largest, asset.path().stat().st_size)
        drawn = {"drawn": f"pictures-{short_hash(sorted(hashes)) if hashes else 'unknown'}"}
        return drawn | (FIT_FIELD if largest > MAX_BYTES else {})


def _check_png(path: Path) -> None:
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG"]) as image:
            image.verify()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"{path} is not a whole PNG file. Get it again.") from None
