"""Scripted agents for the context explore, as Python models and behind a chat server.

A policy is given the prompt's text and the pictures so far, and returns a move with its amount, or an answer.
"""

import colorsys
import math
import re
from itertools import accumulate

import numpy as np
from PIL import Image

from spatial_evals.evaluation import Evaluation
from spatial_evals.scene.rooms.model import COLOURS
from support.servers import _choice, _json

UNITS = {"turn": "degrees", "tilt": "degrees", "walk": "metres", "rise": "metres"}
NAMED = re.compile(r"the (orange|yellow|green|blue|purple|pink) ")
TWINS = {"skills": "direction", "level": 3}  # whose things have look-alikes, and so are named by colour


def findable(pairs):
    """The options for those pairs whose named colour nothing else in the room has."""
    evaluation = Evaluation("twins", pairs=pairs, **TWINS)

    def is_alone(item):
        rgb = COLOURS[NAMED.search(item.question.text)[1]]
        things = evaluation.scenes.get(item.scene_id).objects
        return (
            sum(one.rgb == rgb or one.label == "bookshelf" for one in things) == 1
        )  # books have all colours

    return TWINS | {"pairs": pairs, "subset": [item.id for item in evaluation.items if is_alone(item)]}


def bearings(picture, colour, fov=90, down=20):
    """Of each pixel of that colour, as a unit complex number: 1 is ahead, and 1j to the left."""
    hue, saturation, _ = colorsys.rgb_to_hsv(*COLOURS[colour])
    h, s, v = np.moveaxis(np.asarray(picture.convert("HSV")) / 255, 2, 0)
    rows, columns = np.nonzero((abs(h - hue) < 0.012) & (abs(s - saturation) < 0.08) & (v > 0.35))
    right, below = ((2 * at + 1 - picture.width) / picture.width for at in (columns, rows))
    spread, tilt = math.tan(math.radians(fov / 2)), math.radians(down)
    ways = math.cos(tilt) - below * spread * math.sin(tilt) - 1j * right * spread
    return ways / abs(ways)


def answer_for(text, way):
    sides = {"front": way.real, "left": way.imag, "back": -way.real, "right": -way.imag}
    return max((side for side in sides if side in text.splitlines()[-1]), key=sides.get)


_SEARCH = [*[("turn", 90)] * 3, ("rise", -1), *[("turn", 90)] * 3]


def finder(text, pictures):
    """Looks all round and then, unless that showed the thing, crouches and looks again."""
    headings = accumulate((amount * (move == "turn") for move, amount in _SEARCH), initial=0)
    colour = NAMED.search(text)[1]
    ways = np.concatenate(
        [bearings(one, colour) * 1j ** (at / 90) for one, at in zip(pictures, headings, strict=False)]
    )
    if len(pictures) == 8 or (len(pictures) == 4 and len(ways) > 20):
        return answer_for(text, ways.sum())
    return _SEARCH[len(pictures) - 1]


def as_model(policy, seen=None):
    def model(request):
        pictures = [Image.open(request.prompt.images[0].path()).convert("RGB")]
        while not isinstance(move := policy(request.prompt.text, pictures), str):
            pictures.append(getattr(request.camera, move[0])(move[1]))
        if seen is not None:
            seen.append([picture.tobytes() for picture in pictures])
        return move

    return model


def calling(*calls, text=None, finish_reason="tool_calls", tokens=1):
    """A response with these tool calls, each a name and the text of its arguments."""
    listed = [
        {"id": f"call{at}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for at, (name, arguments) in enumerate(calls)
    ]
    choice = _choice(finish_reason, content=text, tool_calls=listed)
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    return _json(
        {
            "id": "a",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": usage,
        }
    )


def as_service(policy, seen=None):
    def reply(request):
        text = request.payload["messages"][0]["content"][-1]["text"]
        move = policy(text, pictures := [picture.convert("RGB") for picture in request.images])
        if not isinstance(move, str):
            return calling((move[0], f'{{"{UNITS[move[0]]}": {move[1]}}}'))
        if seen is not None:
            seen.append([picture.tobytes() for picture in pictures])
        return move

    return reply
