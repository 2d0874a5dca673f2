"""What a Python model is given for one item."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Item, Prompt, Question, Scene

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    """One item as the model gets it. It never holds an answer."""

    id: str
    """The item's id."""
    prompt: Prompt
    """What a host would send: ``prompt.full_text`` and ``prompt.images``."""
    question: Question
    """Its ``text``, ``situation``, ``choices``, and ``pose`` and ``subject`` in the scene shown."""
    scene: Scene | None = field(default=None, repr=False)
    """The scene shown. None when blind, and where a benchmark has only pictures."""
    points: np.ndarray | None = field(default=None, repr=False)
    """With the context ``points``: N x 6 float32, x, y, z in that frame and RGB from 0 to 1."""


def request_for(evaluation: Evaluation, item: Item) -> Request:
    context, scenes, prompt = evaluation.asking_context, evaluation.shown, evaluation.prompt(item)
    question = scenes.show(evaluation.question(item))
    if context.uses_scenes:
        posed = replace(question, pose=scenes.pose(question))
        return Request(item.id, prompt, posed, scenes.get(question.scene_id), context.points(question))
    if prompt.images:
        return Request(item.id, prompt, replace(question, pose=None))
    # A blind model must not be able to load the scene by its name, nor the item's own files.
    return Request(item.id, prompt, replace(question, scene_id="", pose=None, assets={}))
