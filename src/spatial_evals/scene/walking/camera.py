"""The camera that a model moves. Inspect's tools, a Python model and the tour all make their moves here."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any

from spatial_evals.errors import SpatialEvalsError
from spatial_evals.records import Asset, Eye, Look, Walk

if TYPE_CHECKING:
    from PIL import Image

    from spatial_evals.scene.walking.eyes import Eyes
    from spatial_evals.scene.walking.space import Space

_STEEPEST = 60  # degrees, up and down
_LONGEST_WALK = 10  # metres
_LARGEST = 1000  # of an argument
_PATIENCE = 100  # calls after the last step

# Each move's unit, and what it does. The prompt and the tools say so in these words.
MOVES = {
    "turn": ("degrees", "Turn on the spot: positive is to the left, negative to the right."),
    "walk": ("metres", "Walk the way you face: positive is forwards, negative backwards."),
    "tilt": ("degrees", "Tilt your view: positive is up, negative down."),
    "rise": ("metres", "Raise your eyes: positive is up, negative crouches."),
}
_DONE = {
    "turn": ("You turned {} degrees to the left.", "You turned {} degrees to the right."),
    "walk": ("You walked {} m forwards.", "You walked {} m backwards."),
    "tilt": ("You tilted your view {} degrees up.", "You tilted your view {} degrees down."),
    "rise": ("You rose {} m.", "You crouched {} m."),
}
_STOPPED = {
    "walk": "a wall, furniture or the edge of the room is in the way",
    "tilt": f"the view tilts at most {_STEEPEST} degrees from level",
    "rise": "your eyes can go no further",
}
START = "The start."
LAST_WORDS = "You have no steps left. Give your answer now, in the form that was asked for."


class OutOfStepsError(SpatialEvalsError):
    """A move after the last step."""


class Halt(BaseException):
    """Ends a model that catches that error and goes on. ``except Exception`` lets it pass."""


def moved(space: Callable[[], Space], eye: Eye, move: str, amount: float) -> Look:
    """Where one move leads, and what the viewer is told of it."""
    sign, done = math.copysign(1, amount), abs(amount)
    if move == "turn":
        eye = eye._replace(heading=(eye.heading + amount) % 360)
    elif move == "tilt":
        done = min(done, _STEEPEST - sign * eye.tilt)
        eye = eye._replace(tilt=eye.tilt + sign * done)
    elif move == "rise":
        done = space().reach(eye, (0, 0, sign), min(done, _LONGEST_WALK))
        eye = eye._replace(height=eye.height + sign * done)
    else:
        done = space().ahead(eye, min(done, _LONGEST_WALK), 180 * (sign < 0))
        heading, far = math.radians(eye.heading), sign * done
        eye = eye._replace(x=eye.x + far * math.cos(heading), y=eye.y + far * math.sin(heading))
    words = _DONE[move][sign < 0].format(f"{round(done, 2):g}")
    if done < abs(amount) - 1e-9:
        why = "a step goes no further" if move == "walk" and done == _LONGEST_WALK else _STOPPED[move]
        words += f" You stopped short: {why}."
    return Look(words, eye)


class WalkingCamera:
    """A viewer's eyes in the scene. Each call costs a step and gives the view after it.

    A bad argument moves nothing, and gives the same view. A call after the last step raises a
    ``SpatialEvalsError``. If the model lets that through, it is called once more, for its answer.
    """

    def __init__(self, eyes: Eyes, start: Eye, steps: int):
        self._eyes, self._eye, self._steps = eyes, start, steps
        self._looks = [Look(START, start)]
        self._refused = 0

    def turn(self, degrees: float) -> Image.Image:
        """Positive is to the left."""
        return self._view("turn", degrees)

    def walk(self, metres: float) -> Image.Image:
        """Positive is forwards. It stops short of walls and furniture."""
        return self._view("walk", metres)

    def tilt(self, degrees: float) -> Image.Image:
        """Positive is up."""
        return self._view("tilt", degrees)

    def rise(self, metres: float) -> Image.Image:
        """Negative crouches."""
        return self._view("rise", metres)

    @property
    def steps_left(self) -> int:
        """How many more calls may be made."""
        return self._steps + 1 - len(self._looks)

    @property
    def message(self) -> str:
        """What the last call did, in the words that Inspect's tools use."""
        return self._looks[-1].words

    @property
    def record(self) -> Walk:
        return Walk(tuple(self._looks), not self.steps_left)

    @property
    def pictures(self) -> tuple[Asset, ...]:
        from spatial_evals.scene.render.fitting import fitted  # slow to load

        return fitted(self._eyes.pictures(self._looks), 1 + self._steps)

    def step(self, move: str, amount: Any) -> Look:
        is_number = isinstance(amount, Real) and not isinstance(amount, bool)
        if not (is_number and abs(amount) <= _LARGEST):
            return self.waste(f"{move} takes a number of {MOVES[move][0]} from -{_LARGEST} to {_LARGEST}.")
        return self._spend(moved(self._eyes.space, self._eye, move, float(amount) + 0.0))

    def waste(self, why: str) -> Look:
        """Spend a step on a call that was no move."""
        return self._spend(Look(f"You did not move: {why}", None))

    def _spend(self, look: Look) -> Look:
        if not self.steps_left:
            self._refused += 1
            raise (Halt if self._refused > _PATIENCE else OutOfStepsError)(LAST_WORDS)
        self._looks.append(look)
        self._eye = look.eye or self._eye
        return look

    def _view(self, move: str, amount: Any) -> Image.Image:
        self.step(move, amount)
        return self._eyes.view(self._eye)
