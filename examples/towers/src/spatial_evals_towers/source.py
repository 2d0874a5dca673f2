"""A scene source. A real one would read files under ``self.data.root``."""

import random
import re

from spatial_evals import Scene, SceneObject, SceneSource

THINGS = ["book", "box", "crate", "drum", "pillow", "suitcase"]
EDGE = 0.3  # metres


class Towers(SceneSource):
    def has(self, scene_id: str) -> bool:
        return bool(re.fullmatch(r"tower\d+", scene_id))

    def load(self, scene_id: str) -> Scene:
        chance = random.Random(scene_id)
        # Ids and levels are shuffled apart, so that an id does not give the height away.
        labels, levels = chance.sample(THINGS, 4), chance.sample(range(4), 4)
        objects = [
            SceneObject(number, label, center=(0.0, 0.0, EDGE * (level + 0.5)), size=(EDGE, EDGE, EDGE))
            for number, (label, level) in enumerate(zip(labels, levels, strict=True))
        ]
        return Scene(scene_id, tuple(objects))
