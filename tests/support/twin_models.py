"""Models whose abilities are known, for the audit. Each is made from a seed and the true scenes."""

import math
import random
import re
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np

from spatial_evals.plugins.baselines.named import answer_named
from spatial_evals.plugins.baselines.reading import Thing, read_scene
from spatial_evals.records import Pose
from spatial_evals.scene.poses import offset_from
from support.blocks import BLUE, GREEN, RED
from support.pictures import where

BLOCKS = {"red block": RED, "green block": GREEN, "blue block": BLUE}


def offered(request):
    answers = request.question.details.get("possible_answers") or ("left", "right")
    return answers[1:4] if answers[0] == "0" else answers


def by_hash(request, *facts):
    return offered(request)[zlib.crc32(repr(facts).encode()) // 7 % len(offered(request))]


def prior(request):
    return by_hash(request, request.question.text)


def solved(request, things, pose=None):
    question = request.question
    return answer_named(question.text.lower(), things, pose or question.pose) or prior(request)


def _towards_origin(request):
    ahead, left = offset_from(request.question.pose or Pose(0, 0, 0), (0, 0))
    leanings = {"front": ahead, "back": -ahead, "left": left, "right": -left}
    return max((side for side in leanings if side in offered(request)), key=leanings.get, default=None)


def without_geometry(seed, true_scenes):
    """None of these reads where an object of the scene shown is."""
    chance = random.Random(seed)

    def noisy(model, share):
        return lambda request: chance.choice(offered(request)) if chance.random() < share else model(request)

    def stock(scene):
        return Counter((thing.label, *sorted(np.round(thing.size, 2))) for thing in scene.objects)

    stocks = [(stock(scene), scene) for scene in true_scenes]

    def by_heart(request):
        seen = stock(request.scene) if request.scene else Counter()
        known = next((scene for own, scene in stocks if own <= seen), None)
        things = [Thing(one.label, None, one.center, one.size) for one in known.objects] if known else []
        return solved(request, things)

    def gives_up(request):
        is_lost = request.scene and zlib.crc32(request.scene.id.encode()) % 5 == 0
        return "I cannot tell from this scene" if is_lost else prior(request)

    def relation_words(request):
        stated = re.findall(r"; [a-z ]+ #\d+ ([a-z ]+)", request.prompt.text)
        return next((word for word in stated if word in offered(request)), prior(request))

    return {
        "points at the origin": noisy(lambda request: _towards_origin(request) or "left", 0.02),
        "the same, behind a text prior": noisy(lambda r: _towards_origin(r) or prior(r), 0.02),
        "knows the true scenes by heart": by_heart,
        "gives up on a fifth of the rooms": gives_up,
        "copies relation words": relation_words,
        "hash of the prompt": lambda request: by_hash(request, request.prompt.text),
        "coin": noisy(prior, 1),
    }


def reading_only(what):
    """The solver, on a scene in which all else about each place is lost."""

    def model(request):
        things, pose = read_scene(request.prompt.text)
        if pose is None:
            return prior(request)

        def kept(thing):
            x, y = thing.center[0] - pose.x, thing.center[1] - pose.y
            length = math.hypot(x, y) or 1
            x, y = {"heights": (1, 0), "distances": (length, 0), "bearings": (x / length, y / length)}[what]
            z = thing.center[2] if what == "heights" else 0
            # Rounded, or what is left of a lost length would break the ties.
            return replace(thing, center=(round(x, 2), round(y, 2), z), facing=None)

        return solved(request, list(map(kept, things)), Pose(0, 0, pose.heading_deg))

    return model


def reader(request):
    return solved(request, read_scene(request.prompt.text)[0])


def mostly_right(seed, references, share=0.65):
    """Otherwise it gives the twin's answer."""
    chance = random.Random(seed)
    other = {"a": "b", "b": "a"}
    return lambda r: references[r.id if chance.random() < share else r.id[:-1] + other[r.id[-1]]]


def _blocks(places):
    return [Thing(label, None, tuple(place), (0.6,) * 3) for label, place in zip(BLOCKS, places, strict=True)]


def from_points(request):
    if request.points is None:
        return prior(request)
    own = (np.abs(request.points[:, 3:] * 255 - rgb).sum(axis=1) < 9 for rgb in BLOCKS.values())
    clouds = [request.points[rows, :3] for rows in own]
    return solved(request, _blocks((cloud.min(axis=0) + cloud.max(axis=0)) / 2 for cloud in clouds))


def from_pixels(request):
    """From above. It does not look for the viewer, so it knows only where the blocks are from one another."""
    places = [where(image, rgb) for image in request.prompt.images for rgb in BLOCKS.values()]
    if len(places) != 3 or None in places or len(re.findall("block", request.question.text)) < 3:
        return prior(request)
    return solved(request, _blocks((x, -y, 0) for x, y in places))


def from_histogram(request):
    colours = np.zeros((1, 3)) if request.points is None else request.points[:, 3:]
    return by_hash(request, np.histogramdd(colours, bins=2, range=[(0, 1)] * 3)[0].tolist())
