"""The scene graph: which objects a model is told of, in what order, and what is said of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from spatial_evals.records import Scene, SceneObject, Vector
from spatial_evals.scene.graph.colors import color_name
from spatial_evals.scene.graph.relations import KINDS, Relations, find_relations
from spatial_evals.scene.labels import is_structure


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
    scene: Scene, relations: Collection[str] = KINDS, max_objects: int | None = None
) -> SceneGraph:
    """Objects of one label stand together, which helps counting. Walls, floor and ceiling come last."""
    objects, first_ids = distinct_objects(scene.objects)
    # Found before the budget applies, so that leaving an object out makes no relation untrue.
    found = find_relations(objects) if relations else {}
    ranked = sorted(objects, key=_importance)
    kept = ranked[:max_objects]
    kept_ids = {box.id for box in kept}
    nodes = [
        Node(
            box.id,
            _one_line(box.label),
            box.rgb and color_name(box.rgb),
            box.center,
            box.size,
            _restricted(found.get(box.id, {}), relations, kept_ids),
            facing_deg=box.facing_deg,
        )
        for box in sorted(kept, key=lambda box: (is_structure(box.label), box.label.lower(), box.id))
    ]
    omitted = Counter(sorted(_one_line(box.label) for box in ranked[len(kept) :]))
    return SceneGraph(tuple(nodes), dict(omitted), first_ids)


def distinct_objects(objects: Iterable[SceneObject]) -> tuple[list[SceneObject], dict[int, int]]:
    """The objects without repeats of one label and box, and the id that stands for each repeat."""
    firsts: dict[tuple[str, Vector, Vector], SceneObject] = {}
    first_ids = {}
    for box in sorted(objects, key=lambda box: box.id):
        first = firsts.setdefault((box.label, box.center, box.size), box)
        if first is not box:
            first_ids[box.id] = first.id
    return list(firsts.values()), first_ids


def _importance(box: SceneObject) -> tuple[bool, float, int]:
    # By the largest face rather than the volume, or doors and pictures would go first.
    _, second, longest = sorted(box.size)
    return is_structure(box.label), -second * longest, box.id


def _restricted(relations: Relations, kinds: Collection[str], ids: Collection[int]) -> Relations:
    chosen = {kind: tuple(other for other in others if other in ids) for kind, others in relations.items()}
    return {kind: others for kind, others in chosen.items() if others and kind in kinds}


def _one_line(text: str) -> str:
    return " ".join(text.split())
