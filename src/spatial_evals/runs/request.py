"""What a Python model is given for one item."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from spatial_evals.controls import renamed
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item, Prompt, Question, Scene
from spatial_evals.runs.hidden_ids import shown_id
from spatial_evals.scene.walking.camera import LAST_WORDS, WalkingCamera

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    """One item as the model gets it. It never holds an answer."""

    id: str
    """The item's id. When blind or under a control, one that names no scan."""
    prompt: Prompt
    """What a host would send: ``prompt.full_text`` and ``prompt.images``."""
    question: Question
    """Its ``text``, ``situation``, ``choices``, and ``pose`` and ``subject`` in the scene shown."""
    scene: Scene | None = field(default=None, repr=False)
    """The scene shown. None when blind or exploring, and where a benchmark has only pictures."""
    points: np.ndarray | None = field(default=None, repr=False)
    """With the context ``points``: N x 6 float32, x, y, z in that frame and RGB from 0 to 1."""
    camera: WalkingCamera | None = field(default=None, repr=False)
    """With the context ``explore``: its ``turn``, ``walk``, ``tilt`` and ``rise`` each give a PIL image."""


def camera_for(evaluation: Evaluation, item: Item) -> WalkingCamera | None:
    context = evaluation.asking_context
    return context.camera(evaluation.shown.show(evaluation.question(item))) if context.explores else None


def request_for(evaluation: Evaluation, item: Item) -> Request:
    context, scenes, prompt = evaluation.asking_context, evaluation.shown, evaluation.prompt(item)
    question = scenes.show(evaluation.question(item))
    scene, points, pose = None, None, None
    if context.uses_scenes and not context.explores:
        scene, points, pose = scenes.get(question.scene_id), context.points(question), scenes.pose(question)
    elif not prompt.images:  # a blind model must not be able to load the scene, nor the item's own files
        question = renamed(question, "", None)
    item_id = shown_id(evaluation, item.id)
    question = replace(question, id=item_id, pose=pose)
    return Request(item_id, prompt, question, scene, points, camera_for(evaluation, item))


def after_walk(request: Request) -> Request:
    """The request with all that its camera has shown, and the words that ask for the answer."""
    assert request.camera
    steps = [f"Step {at}: {look.words}" for at, look in enumerate(request.camera.record.looks) if at]
    text = "\n".join([request.prompt.text, "", "The images are your views so far.", *steps, LAST_WORDS])
    return replace(request, prompt=replace(request.prompt, text=text, images=request.camera.pictures))
