"""The names under which the field's tools save an id, a prediction and what they echo of the question."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from spatial_evals.files.tables import field_key

IDS = ("id", "question_id", "sample_id", "qid", "item_id", "custom_id", "source")

RANKED = ("answer_top10", "pred_answers_at10")
# Names that can only mean a prediction.
PREDICTED = (
    "prediction",
    "response_pred",
    "pred_response",
    "pred",
    "pred_answer",
    "predicted_answer",
    "model_answer",
    *RANKED,
)
REPLIES = ("response", "reply", "output", "model_output", "completion")
# Some tools keep the prediction under these, and others the reference or the question.
VAGUE = ("answer", "text")
CLEAR = (*PREDICTED, *REPLIES)
ANSWERS = (*CLEAR, *VAGUE)
DOTTED_ANSWERS = tuple(f"{name}." for name in ANSWERS)
HARNESS_REPLIES = ("filtered_resps", "resps")  # of lm-eval and lmms-eval, which score the first

REFERENCES = ("response_gt", "gt_response", "ref_captions")
# Fields that may hold more than the question, and those that hold it alone.
PROMPTS = ("question", "instruction", "prompt", "problem", "input")
QUESTIONS = (*PROMPTS, "query", "utterance", "description", "caption")
VERBATIM = ("question", "problem", "query", "utterance")  # never a tool's own wording alone
SCENES = ("scene_id", "scan_id", "scene_name", "scene")
VIDEOS = ("video", "video_path", "path")  # whose name may be the scene's

KNOWN = (*IDS, *ANSWERS, *REFERENCES, *QUESTIONS, *SCENES, "situation", "model_id")
_TRUTH = re.compile(r"(?i)(?<![a-z])(?:gt|ref)(?![a-z])|truth|target|gold|reference|label|solution|expected")
_SPELLINGS = {field_key(name): name for name in KNOWN}


def spelling(name: Any) -> str:
    """The usual spelling of a known field's name, and any other name as it is."""
    return _SPELLINGS.get(field_key(str(name)), str(name))


def names_any(record: Iterable[Any], names: Iterable[str]) -> bool:
    return not set(map(spelling, record)).isdisjoint(names)


def is_reference(name: str) -> bool:
    """Whether a field's name suggests the right answer."""
    return bool(_TRUTH.search(name))
