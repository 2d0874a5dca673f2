"""What `twins` promises, checked from the outside: by its prompts, boxes, meshes and pictures."""

import gzip
import json
import math
import re
from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise, product
from random import Random

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from spatial_evals import Evaluation
from support.pictures import pixels
from support.twins_solver import UnclearError, blurred, find, parse, solve

pytestmark = pytest.mark.slow

SKILLS = {"direction", "distance", "height", "support", "perspective", "count", "sight", "facing"}
SHELL = {"wall", "floor", "ceiling"}
TOUCH = 0.006  # metres: what rounding may leave between things that touch


@pytest.fixture(scope="module")
def generated():
    return [Evaluation("twins", seed=seed, pairs=64) for seed in range(10)]


@pytest.fixture(scope="module")
def scannet(reference_data):
    return [Evaluation("twins", source="scannet", data_dir=reference_data, pairs=200)]


@pytest.fixture(params=["generated", "scannet"])
def sets(request):
    return request.getfixturevalue(request.param)


def pairs_of(*evaluations):
    for evaluation in evaluations:
        for a, b in zip(evaluation.items[::2], evaluation.items[1::2], strict=True):
            yield evaluation, a, b


def items_of(*evaluations):
    return [(evaluation, item) for evaluation in evaluations for item in evaluation.items]


def objects_of(evaluation, item):
    """An object that a scan lists twice, as scene0217_00 does, counts once."""
    distinct = {}
    for thing in evaluation.scenes.get(item.scene_id).objects:
        distinct.setdefault((thing.label, thing.center, thing.size), thing)
    return tuple(distinct.values())


def geometry_of(evaluation, item):
    return evaluation.scenes.source(item.scene_id).geometry(item.scene_id)


def record_of(evaluation, item):
    return parse(evaluation.prompt(item).text)


def moved(evaluation, a, b):
    """The one object that differs, as each twin has it."""
    both = zip(objects_of(evaluation, a), objects_of(evaluation, b), strict=True)
    changes = [(one, other) for one, other in both if one != other]
    assert len(changes) == 1, a.id
    return changes[0]


def bounds(thing):
    half = np.divide(thing.size, 2)
    return thing.center - half, thing.center + half


def gain(answer, item, twin):
    return (answer in item.references) - (answer in twin.references)


# The answers


def test_the_solver_agrees_with_the_references(sets):
    items, wrong = items_of(*sets), []
    for evaluation, item in items:
        try:
            answer = solve(record_of(evaluation, item))
        except UnclearError as error:
            answer = str(error)
        if answer not in item.references:
            wrong.append((item.id, item.question.text, item.references, answer))
    assert len(wrong) <= 0.005 * len(items), wrong


def test_every_name_fits_one_object(sets):
    unclear = []
    for evaluation, item, _ in pairs_of(*sets):
        try:
            solve(record_of(evaluation, item))
        except UnclearError as error:
            unclear.append((item.id, str(error)))
    assert not unclear


def test_every_skill_is_asked_at_every_level(generated, scannet):
    for evaluations, skills in ((generated, SKILLS), (scannet, SKILLS - {"support", "sight", "facing"})):
        asked = {(item.tags["skill"], item.tags["level"]) for _, item in items_of(*evaluations)}
        assert asked >= set(product(skills, "1234"))


def test_the_solver_refuses_a_name_that_fits_no_object_or_several():
    record = parse(
        "#0 chair: red, at (0.00, 1.00, 0.45), size 0.50 x 0.50 x 0.90\n"
        "#1 office chair: blue, at (0.00, -1.00, 0.45), size 0.50 x 0.50 x 0.90\n"
        "The viewer is at (0.00, 0.00) with heading 0 degrees.\n"
        "Question: Where is the red chair from me?"
    )
    assert solve(record) == "left"
    for name in ("chair", "green chair", "sofa"):
        with pytest.raises(UnclearError):
            solve(replace(record, question=f"Where is the {name} from me?"))


def test_with_noise_the_lift_falls_from_level_to_level(generated):
    random, gains = Random(0), {level: [] for level in "1234"}
    for evaluation, a, b in pairs_of(*generated):
        for item, twin in ((a, b), (b, a)):
            record = record_of(evaluation, item)
            try:
                answers = [solve(blurred(record, 0.3, random)) for _ in range(3)]
            except UnclearError:  # which another test reports
                continue
            gains[item.tags["level"]] += [gain(answer, item, twin) for answer in answers]
    lifts = [np.mean(values) for values in gains.values()]
    assert all(easier > harder for easier, harder in pairwise(lifts)), lifts


# What differs within a pair


def check_twins(evaluation):
    for _, a, b in pairs_of(evaluation):
        assert (a.group, a.tags, a.room) == (b.group, b.tags, b.room)
        assert replace(a.question, id=b.question.id, scene_id=b.scene_id) == b.question, a.id
        assert a.references and b.references and not set(a.references) & set(b.references), a.id
        one, other = moved(evaluation, a, b)
        if a.tags["skill"] == "facing":
            assert replace(one, facing_deg=other.facing_deg) == other, a.id
        else:
            assert replace(one, center=other.center) == other, a.id
        # The order of the lines must not tell either.
        lines = zip(*(evaluation.prompt(item).text.splitlines() for item in (a, b)), strict=True)
        assert [line.split()[0] for line, twin in lines if line != twin] == [f"#{one.id}"], a.id
    assert len({item.group for item in evaluation.items}) * 2 == len(evaluation.items)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), split=st.sampled_from(["test", "train"]))
def test_twins_share_their_words_and_differ_in_one_object(seed, split):
    check_twins(Evaluation("twins", seed=seed, split=split, pairs=16))


def test_so_do_the_twins_of_whole_sets(sets):
    for evaluation in sets:
        check_twins(evaluation)


def polar(origin, thing):
    x, y = thing.center[0] - origin[0], thing.center[1] - origin[1]
    return math.hypot(x, y), math.degrees(math.atan2(y, x))


@pytest.mark.parametrize("skill", ["direction", "distance", "height"])
def test_only_what_the_skill_is_about_differs(sets, skill):
    pairs = [pair for pair in pairs_of(*sets) if pair[1].tags["skill"] == skill]
    assert pairs
    for evaluation, a, b in pairs:
        one, other = moved(evaluation, a, b)
        if skill == "height":
            assert one.center[:2] == other.center[:2], a.id
            continue
        assert one.center[2] == other.center[2], a.id
        origin = (a.question.pose.x, a.question.pose.y)
        if third := re.search(r"(?:to|from) the ([^:]+):", a.question.text):
            origin = find(record_of(evaluation, a), third[1]).center
        (far, bearing), (other_far, other_bearing) = polar(origin, one), polar(origin, other)
        if skill == "direction":
            assert far == pytest.approx(other_far, abs=0.02), a.id
        else:
            assert abs((bearing - other_bearing + 180) % 360 - 180) < 1.5, a.id


# Real scenes


def shifts(objects, original):
    """By id, how far each object that has moved is from its place in the original."""
    places = {entry["id"]: entry["center_position"] for entry in original}
    offsets = {thing.id: np.subtract(thing.center, places[thing.id]) for thing in objects}
    return {id: offset for id, offset in offsets.items() if np.abs(offset).max() > 1e-3}


def test_neither_twin_of_a_scan_is_the_original(scannet, reference_data):
    table = json.loads(gzip.decompress((reference_data / "scenes/scannet_objects.json.gz").read_bytes()))
    for evaluation, a, b in pairs_of(*scannet):
        for item in (a, b):
            offsets = shifts(objects_of(evaluation, item), table[item.room]["objects"])
            assert list(offsets) == [moved(evaluation, a, b)[0].id], item.id
            assert np.linalg.norm(*offsets.values()) > 0.05, item.id


OFFICE = [
    ("floor", (0, 0, -0.05), (7, 6, 0.1)),
    ("wall", (0, 3.05, 1.3), (7, 0.1, 2.6)),
    ("wall", (0, -3.05, 1.3), (7, 0.1, 2.6)),
    ("wall", (3.55, 0, 1.3), (0.1, 6, 2.6)),
    ("wall", (-3.55, 0, 1.3), (0.1, 6, 2.6)),
    ("desk", (2.6, 2.4, 0.38), (1.4, 0.8, 0.76)),
    ("sofa", (-2.2, -2.4, 0.4), (2, 0.9, 0.8)),
    ("chair", (1.5, 1.1, 0.45), (0.5, 0.5, 0.9)),
    ("chair", (-1.2, 1.6, 0.45), (0.5, 0.5, 0.9)),
    ("chair", (0.6, -1.7, 0.45), (0.5, 0.5, 0.9)),
    ("trash can", (2.7, -1.9, 0.2), (0.3, 0.3, 0.4)),
    ("backpack", (-2.4, 0.3, 0.25), (0.3, 0.4, 0.5)),
    ("plant", (-2.9, 2.4, 0.5), (0.5, 0.5, 1)),
    ("lamp", (2.9, 2.5, 0.96), (0.2, 0.2, 0.4)),
    ("picture", (0, 2.98, 1.5), (0.6, 0.04, 0.4)),
    ("clock", (3.48, 0, 1.3), (0.04, 0.3, 0.3)),
]


def spots(vertices, colors, faces):
    """A cloud's points or the middles of a mesh's faces, and whose each is. Their order may change."""
    if faces is None:
        return vertices, colors[:, 0] // 10
    return vertices[faces].mean(axis=1), colors[faces[:, 0], 0] // 10


@pytest.mark.parametrize("form", ["mesh", "cloud"])
def test_an_objects_vertices_move_with_its_box_and_no_others_do(tmp_path, form):
    original, parts = [], []
    for id, (label, center, size) in enumerate(OFFICE):
        original.append({"id": id, "label": label, "center_position": center, "size": size})
        part = trimesh.creation.box(size).apply_translation(center)
        # Fine enough that the floor and the walls have vertices where things touch them.
        part = part.subdivide_to_size(0.4)
        part.visual.vertex_colors = (10 * id, 100, 100, 255)  # a vertex's colour tells whose it is
        parts.append(part)
    whole = trimesh.util.concatenate(parts)
    colors = whole.visual.vertex_colors[:, :3]
    (tmp_path / "office.json").write_text(json.dumps(original))
    if form == "mesh":
        whole.export(tmp_path / "office.ply")
    else:
        np.save(tmp_path / "office.npy", np.hstack([whole.vertices, colors]))

    evaluation = Evaluation("twins", scenes_dir=tmp_path, pairs=10)
    check_twins(evaluation)
    before, owners = spots(whole.vertices, colors, whole.faces if form == "mesh" else None)
    # Where two things touch, no place can tell whose a point is.
    within = [
        (np.abs(before - center) < np.divide(size, 2) + 0.016).all(axis=1) for _, center, size in OFFICE
    ]
    plain = np.sum(within, axis=0) == 1
    faults = []
    for item in evaluation.items:
        assert item.room == "office"
        ((id, offset),) = shifts(objects_of(evaluation, item), original).items()
        geometry = geometry_of(evaluation, item)
        after, new_owners = spots(geometry.vertices, geometry.colors, geometry.faces)
        assert len(after) == len(before) and (geometry.faces is None) == (form == "cloud")
        expected = before + np.outer(owners == id, offset)
        gaps, _ = KDTree(np.c_[after, new_owners]).query(np.c_[expected, owners][plain])
        if astray := Counter(OFFICE[owner][0] for owner in owners[plain][gaps > 1e-3]):
            faults.append(f"{item.id} moves the {OFFICE[id][0]}, and these are astray: {astray}")
    assert not faults, "\n".join(faults)


# Generated rooms are sound


@pytest.fixture(scope="module")
def rooms(generated):
    """Each item with its furniture, its floor, its height and the triangles of its mesh."""
    found = []
    for evaluation, item in items_of(*generated[:4]):
        objects, mesh = objects_of(evaluation, item), geometry_of(evaluation, item)
        (floor,) = (thing for thing in objects if thing.label == "floor")
        things = [thing for thing in objects if thing.label not in SHELL]
        ceiling = max(bounds(thing)[1][2] for thing in objects if thing.label == "wall")
        found.append((item, things, floor, ceiling, mesh.vertices[mesh.faces]))
    return found


def rests(thing, triangles):
    """Whether the mesh has a level surface that looks up, just beneath the middle of the thing."""
    level = triangles[(np.abs(triangles[:, :, 2] - bounds(thing)[0][2]) < 0.025).all(axis=1)]
    rays = level[:, :, :2] - thing.center[:2]
    following = np.roll(rays, -1, axis=1)
    turns = rays[..., 0] * following[..., 1] - rays[..., 1] * following[..., 0]
    return ((turns >= -1e-9).all(axis=1) & (turns.sum(axis=1) > 1e-9)).any()


def test_nothing_floats_or_leaves_the_room(rooms):
    faults = []
    for item, things, floor, ceiling, triangles in rooms:
        (west, south, _), (east, north, ground) = bounds(floor)
        for thing in things:
            low, high = bounds(thing)
            gaps = (low[0] - west, low[1] - south, east - high[0], north - high[1])
            hangs = min(gaps) < TOUCH and min(thing.size[:2]) < 0.2
            if min(*gaps, low[2] - ground, ceiling - high[2]) < -TOUCH:
                faults.append((item.id, thing.label, "leaves the room"))
            if not (low[2] - ground < TOUCH or hangs or rests(thing, triangles)):
                faults.append((item.id, thing.label, "floats"))
    assert not faults


def is_clear(thing, triangles):
    """Whether no triangle but its own, such as a table leg's, reaches into the thing's box."""
    low, high = bounds(thing)
    least, most = triangles.min(axis=1), triangles.max(axis=1)
    own = ((least > low - TOUCH) & (most < high + TOUCH)).all(axis=1)
    return not (((most > low + TOUCH) & (least < high - TOUCH)).all(axis=1) & ~own).any()


def test_nothing_passes_through_another(rooms):
    faults = []
    for item, things, *_, triangles in rooms:
        low, high = np.array([bounds(thing) for thing in things]).transpose(1, 0, 2)
        overlap = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).min(axis=2) > TOUCH
        for one, other in combinations(range(len(things)), 2):
            if overlap[one, other]:
                small, large = sorted((things[one], things[other]), key=lambda thing: math.prod(thing.size))
                if not (large.label.endswith(("table", "desk")) and is_clear(small, triangles)):
                    faults.append((item.id, small.label, large.label))
    assert not faults


def test_the_viewer_stands_free(rooms):
    for item, things, floor, *_ in rooms:
        place = np.array([item.question.pose.x, item.question.pose.y])
        assert (np.abs(place - floor.center[:2]) < np.divide(floor.size[:2], 2) - 0.15).all(), item.id
        for thing in things:
            gaps = np.maximum(np.abs(place - thing.center[:2]) - np.divide(thing.size[:2], 2), 0)
            assert thing.label == "rug" or np.linalg.norm(gaps) > 0.15, (item.id, thing.label)


def test_half_of_the_supports_defy_common_sense(generated):
    truths = [item.truth for _, item in items_of(*generated) if item.tags["skill"] == "support"]
    assert set(truths) == {"odd", "usual"}
    assert truths.count("odd") / len(truths) == pytest.approx(0.5, abs=0.1)


# Pictures


def difference(evaluation, a, b):
    """For each pixel, the largest difference in any channel."""
    one, other = (pixels(*evaluation.prompt(item).images).astype(int) for item in (a, b))
    return np.abs(one - other).max(axis=2)


def test_from_above_is_same_exactly_where_the_views_from_above_are_equal():
    evaluation = Evaluation("twins", pairs=32, context="bev", size=256)
    seen = {
        a.id: "different" if difference(evaluation, a, b).any() else "same"
        for _, a, b in pairs_of(evaluation)
    }
    assert seen == {item.id: item.tags["from_above"] for item in evaluation.items[::2]}
    assert set(seen.values()) == {"same", "different"}


def test_a_tenth_of_the_default_set_is_the_same_from_above():
    tags = [item.tags["from_above"] for item in Evaluation("twins").items]
    assert tags.count("same") >= len(tags) / 10


def test_the_twins_look_different_from_the_corners():
    evaluation = Evaluation("twins", pairs=16, context="multiview", size=384)
    changed = {a.id: int((difference(evaluation, a, b) > 30).sum()) for _, a, b in pairs_of(evaluation)}
    assert min(changed.values()) >= 10, changed


# Nothing else tells


def blind_lift(items, folds):
    """The lift of a classifier that reads words, ids and places in the list, in standard errors."""
    texts, labels = [], []
    for position, item in enumerate(items):
        words = [item.tags["skill"], *re.findall(r"\w+", item.question.text.lower())]
        marks = [f"id{item.id[-1]}", f"place{position % 2}", f"place{position % 4}of4"]
        # Twins share their words, so words can tell only together with a mark.
        texts.append(" ".join([*words, *marks, *map("_".join, product(words, marks))]))
        # The label is which of the pair's two answers is right: the first in the question, or else in order.
        own, twin = (
            (item.question.text.find(f"the {each.references[0]}"), each.references[0])
            for each in (item, items[position ^ 1])
        )
        labels.append(own < twin)
    groups = np.arange(len(items)) // 2 if isinstance(folds, GroupKFold) else None
    features = CountVectorizer().fit_transform(texts)
    guesses = cross_val_predict(LogisticRegression(max_iter=1000), features, labels, groups=groups, cv=folds)
    gains = np.where(guesses == labels, 1, -1).reshape(-1, 2).mean(axis=1)
    return gains.sum() / max(1, np.linalg.norm(gains))


@pytest.mark.parametrize(
    "folds", [GroupKFold(5), KFold(5, shuffle=True, random_state=0)], ids=["whole", "split"]
)
def test_words_ids_and_order_tell_nothing(sets, folds):
    assert blind_lift([item for _, item in items_of(*sets)], folds) < 3


def test_the_classifier_would_find_an_order_that_tells(generated):
    pairs = [sorted(pair, key=lambda item: item.references) for _, *pair in pairs_of(*generated)]
    assert blind_lift([item for pair in pairs for item in pair], GroupKFold(5)) > 3


def test_train_and_test_share_no_room(generated):
    train = [Evaluation("twins", split="train", seed=seed, pairs=24) for seed in range(3)]
    for key in (lambda _, item: item.room, lambda evaluation, item: objects_of(evaluation, item)[:6]):
        assert not {key(*each) for each in items_of(*train)} & {key(*each) for each in items_of(*generated)}


def test_a_longer_set_begins_with_a_shorter_one(generated):
    longer, shorter = generated[3], Evaluation("twins", seed=3, pairs=21)
    assert len(shorter.items) == 42
    for item, same in zip(shorter.items, longer.items, strict=False):
        assert item == same and shorter.prompt(item) == longer.prompt(same)


def test_the_graph_has_no_relation_words_unless_asked(sets):
    telling = re.compile(r"\b(on|inside|under|above|next to|against) #|\b(left|right|ahead|behind|o'clock)\b")

    def tells(evaluation):
        text = "\n".join(evaluation.prompt(item).text for item in evaluation.items)
        return any(telling.search(line) for line in text.splitlines() if line.startswith("#"))

    assert not tells(sets[0])
    assert tells(Evaluation("twins", pairs=4, relations="all"))
    assert tells(Evaluation("twins", pairs=4, viewer="relative"))
