"""The scene graph: which objects a model is told of, in what order, and what is said of each."""

from __future__ import annotations

import cmath
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from spatial_evals.errors import InputError
from spatial_evals.files.reading import read_json
from spatial_evals.files.rows import Row
from spatial_evals.records import Scene, SceneObject, Vector
from spatial_evals.scene.graph.relations import KINDS, Relations, find_relations
from spatial_evals.scene.labels import is_structure
from spatial_evals.signature import short_hash

# The everyday name of an object's mean colour.
#
# Scans are dim and tinted: what people call white is a grayish beige there. So the name comes from a softmax
# model that `benchmarks/fit_color_names.py` fits on people's words. It sees the colour and nothing else.

WEIGHTS_FILE = Path(__file__).with_name("color_weights.json")  # by name, one weight for each feature
_DARKEST_WHITE, _STRONGEST_WHITE = 50, 20  # in CIELAB: middle gray's lightness, and a chroma

# From linear sRGB to CIE XYZ, as shares of the D65 white.
_TO_XYZ = ((0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0177, 0.1095, 0.8728))


@lru_cache(maxsize=1024)  # generated rooms use few colours
def color_name(rgb: Vector) -> str:
    """One word for an sRGB colour with channels from 0 to 255, spelt as the benchmarks' answers are."""
    if named := _css_words().get(tuple(rgb)):
        return named
    return likeliest_name(rgb, _weights())


def likeliest_name(rgb: Vector, weights: Mapping[str, Sequence[float]]) -> str:
    """The model alone would call any dim tint white, as so much of a scan is a white wall in the shade."""
    features, (lightness, a, b) = color_features(rgb), _lab(rgb)
    may_be_white = lightness >= _DARKEST_WHITE and math.hypot(a, b) <= _STRONGEST_WHITE
    names = (name for name in weights if may_be_white or name != "white")
    return max(names, key=lambda name: sum(w * f for w, f in zip(weights[name], features, strict=True)))


def color_features(rgb: Vector) -> tuple[float, ...]:
    """A constant, then lightness, strength and two harmonics of hue, from CIELAB and each of order 1."""
    lightness, a, b = _lab(rgb)
    # The root spreads out the faint tints of scans without letting vivid colours decide the fit.
    strength = math.sqrt(math.hypot(a, b) + 1)
    hue = complex(a, b) / strength / 1.5
    double = cmath.rect(abs(hue) / 2, 2 * cmath.phase(hue))
    light = (lightness - 40) / 20
    return 1.0, light, light**2 / 2, strength / 1.5, hue.real, hue.imag, double.real, double.imag


def _lab(rgb: Vector) -> Vector:
    shares = [channel / 255 for channel in rgb]
    linear = [share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares]
    xyz = [sum(weight * channel for weight, channel in zip(row, linear, strict=True)) for row in _TO_XYZ]
    x, y, z = (value ** (1 / 3) if value > 0.008856 else 7.787 * value + 16 / 116 for value in xyz)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@cache
def _weights() -> dict[str, list[float]]:
    return dict(read_json(WEIGHTS_FILE))


@cache
def _css_words() -> dict[tuple[float, ...], str]:
    """A user who writes ``brown`` or ``darkgray`` means that word, whatever CSS's shade looks like."""
    from PIL import ImageColor

    return {
        ImageColor.getrgb(name): word
        for name in list(ImageColor.colormap)
        for word in _weights()
        if name.endswith(word)
    }


# The graph.


@dataclass(frozen=True, slots=True)
class Node:
    id: int
    label: str
    color: str | None
    center: Vector
    size: Vector
    relations: Relations
    captions: tuple[str, ...] = ()
    facing_deg: float | None = None
    axes: tuple[Vector, Vector, Vector] | None = None  # along which ``size`` runs, unless they are x, y and z


@dataclass(frozen=True, slots=True)
class SceneGraph:
    nodes: tuple[Node, ...]
    omitted: Mapping[str, int]  # how many objects of each label the budget left out
    first_ids: Mapping[int, int]  # for an object that the scene lists twice, the id of its first listing

    def with_captions(self, captions: Mapping[int, Sequence[str]]) -> SceneGraph:
        added: dict[int, list[str]] = {}
        for object_id, texts in captions.items():
            added.setdefault(self.first_ids.get(object_id, object_id), []).extend(map(_one_line, texts))
        nodes = (
            replace(node, captions=tuple(dict.fromkeys(filter(None, [*node.captions, *added[node.id]]))))
            if node.id in added
            else node
            for node in self.nodes
        )
        return replace(self, nodes=tuple(nodes))

    def in_order(self, ids: Sequence[int]) -> SceneGraph:
        """The same graph with its objects in the order of these ids."""
        by_id = {node.id: node for node in self.nodes}
        if sorted(ids) != sorted(by_id):
            raise ValueError("The order must name each of the graph's objects once.")
        return replace(self, nodes=tuple(by_id[object_id] for object_id in ids))


def build_graph(
    scene: Scene,
    relations: Collection[str] = KINDS,
    max_objects: int | None = None,
    needed_labels: Collection[str] = (),
) -> SceneGraph:
    """Objects of one label stand together, which helps counting. Walls, floor and ceiling come last."""
    objects, first_ids = distinct_objects(scene.objects)
    # Found before the budget applies, so that leaving an object out makes no relation untrue.
    found = find_relations(objects) if relations else {}
    ranked = sorted(objects, key=lambda box: (box.label not in needed_labels, _importance(box)))
    kept = ranked[: max_objects and max(max_objects, sum(box.label in needed_labels for box in objects))]
    kept_ids = {box.id for box in kept}
    nodes = [
        Node(
            box.id,
            _one_line(box.label),
            box.rgb and color_name(tuple(box.rgb)),
            box.center,
            box.lengths,
            _restricted(found.get(box.id, {}), relations, kept_ids),
            facing_deg=box.facing_deg,
            axes=box.own_box.axes if box.own_box else None,
        )
        for box in sorted(kept, key=lambda box: (is_structure(box.label), box.label.lower(), box.id))
    ]
    omitted = Counter(sorted(_one_line(box.label) for box in ranked[len(kept) :]))
    return SceneGraph(tuple(nodes), dict(omitted), first_ids)


def distinct_objects(objects: Iterable[SceneObject]) -> tuple[list[SceneObject], dict[int, int]]:
    """The objects without repeats of one label and box, and the id that stands for each repeat."""
    firsts: dict[object, SceneObject] = {}
    first_ids = {}
    for box in sorted(objects, key=lambda box: box.id):
        first = firsts.setdefault((box.label, box.center, box.size, box.own_box), box)
        if first is not box:
            first_ids[box.id] = first.id
    return list(firsts.values()), first_ids


def _importance(box: SceneObject) -> tuple[bool, float, int]:
    # By the largest face rather than the volume, or doors and pictures would go first.
    _, second, longest = sorted(box.lengths)
    return is_structure(box.label), -second * longest, box.id


def _restricted(relations: Relations, kinds: Collection[str], ids: Collection[int]) -> Relations:
    chosen = {kind: tuple(other for other in others if other in ids) for kind, others in relations.items()}
    return {kind: others for kind, others in chosen.items() if others and kind in kinds}


def _one_line(text: str) -> str:
    return " ".join(text.split())


# A user's descriptions of objects.

Captions = dict[str, dict[int, tuple[str, ...]]]  # by scene id, then object id


def read_captions(path: Path) -> Captions:
    """JSON that maps a scene id, then an object id, to a text or a list of texts."""
    document = read_json(path)
    if not isinstance(document, dict) or not all(isinstance(scene, dict) for scene in document.values()):
        raise InputError(f'{path} must hold captions as {{"SCENE ID": {{"OBJECT ID": ["a caption"]}}}}.')
    captions: Captions = {}
    for scene_id, objects in document.items():
        row = Row(objects, path, f"scene {scene_id}")
        by_id = captions[scene_id] = {}
        for key in filter(row.has, objects):
            if not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", key):
                raise row.error(f"the key {key[:40]!r} must be an object's id, which is a whole number.")
            by_id[int(key)] = by_id.get(int(key), ()) + row.texts(key)
    return captions


def captions_hash(captions: Captions) -> str:
    return short_hash([json.dumps(captions, sort_keys=True)])
