"""What a viewer sees from any place inside one scene, and the space that the viewer has there."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from spatial_evals.records import Asset, Eye, Look, SceneObject
from spatial_evals.scene.render.pictures import MAGENTA, ScenePictures
from spatial_evals.scene.render.schematic import as_box
from spatial_evals.scene.walking.space import Space

if TYPE_CHECKING:
    from PIL import Image

    from spatial_evals.scene.render.stage import Stage


class Eyes:
    """The viewer stands ``lift`` metres over the floor that is drawn, and sees ``subject`` outlined.

    With ``hold`` the scene stays in memory while this object or its pictures do. That is for one walk,
    with which many in other scenes may take turns.
    """

    def __init__(self, pictures: ScenePictures, lift: float, subject: SceneObject | None, hold: bool):
        self._pictures, self._lift = pictures, lift
        self._outline = replace(as_box(subject), color=MAGENTA) if subject else None
        self._stage = stage = cache(pictures.stage) if hold else pictures.stage
        self.space: Callable[[], Space] = cache(lambda: _space(stage(), lift))

    def view(self, eye: Eye) -> Image.Image:
        return self._stage().through(eye, self._pictures.style.pixels, self._lift, self._outline)

    def pictures(self, looks: Iterable[Look]) -> tuple[Asset, ...]:
        return tuple(self._picture(look.eye) for look in looks if look.eye)

    def _picture(self, eye: Eye) -> Asset:
        key = ["eye", list(map(float, eye)), self._lift, repr(self._outline)]
        return self._pictures.cached(key, lambda: self.view(eye))


@lru_cache(maxsize=2)
def _space(stage: Stage, lift: float) -> Space:
    return Space(stage.scene.objects, stage.floor + lift, stage.surface())
