"""The usual names of a record's fields, their spellings, and the dotted names of inner ones."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key

IDS = ("id", "question_id", "sample_id", "qid", "item_id", "custom_id", "source")
RANKED = ("answer_top10", "pred_answers_at10")
PREDICTED = (  # names that can mean nothing else
    *("prediction", "response_pred", "pred_response", "pred", "pred_answer", "predicted_answer"),
    *("model_answer", *RANKED),
)
REPLIES = ("response", "reply", "output", "model_output", "completion")
VAGUE = ("answer", "text")  # some tools keep the reference or the question here
CLEAR = (*PREDICTED, *REPLIES)
ANSWERS = (*CLEAR, *VAGUE)
REFERENCES = ("response_gt", "gt_response", "ref_captions")
QUESTIONS = ("question", "instruction", "prompt", "problem", "input")  # these may hold more than it
DESCRIPTIONS = ("query", "utterance", "description", "caption")
SCENES = ("scene_id", "scan_id", "scene_name", "scene")
VIDEOS = ("video", "video_path", "path")  # whose name may be the scene's
KNOWN = (*IDS, *ANSWERS, *REFERENCES, *QUESTIONS, *DESCRIPTIONS, *SCENES, "situation", "model_id")

ABSENT = object()
_SPELLINGS = {field_key(name): name for name in KNOWN}


def spelling(name: Any) -> str:
    """The usual spelling of a known field's name, and any other name as it is."""
    return _SPELLINGS.get(field_key(str(name)), str(name))


def respelt(rows: list[Row], names: Iterable[str]) -> list[Row]:
    """The rows with these fields, and the known ones, under one spelling each."""
    chosen, given = {field_key(name): name for name in names}, {name for row in rows for name in row.fields}
    usual = {name: chosen.get(field_key(str(name))) or spelling(name) for name in given}
    if all(name == spelt for name, spelt in usual.items()):
        return rows
    renamed = [replace(row, fields={usual[n]: value for n, value in row.fields.items()}) for row in rows]
    for row, new in zip(rows, renamed, strict=True):
        for name, value in row.fields.items() if len(new.fields) < len(row.fields) else ():
            if value != new.fields[usual[name]]:
                alike = [other for other in row.fields if usual[other] == usual[name]]
                raise row.error(f"the fields {' and '.join(alike)} differ. Rename one.")
    return renamed


def at(record: Any, name: str) -> Any:
    """The value at a name such as ``response.choices.0.text`` or ``resps[0][0]``, or ABSENT."""
    if isinstance(record, Mapping) and name in record:
        return record[name]
    for step in re.findall(r"[^.\[\]]+", name) or [name]:
        if isinstance(record, str) and record.startswith(("[", "{")):  # a cell that holds JSON
            try:
                record = parse_json(record)
            except ValueError:
                return ABSENT
        if isinstance(record, Mapping):
            alike = (value for key, value in record.items() if field_key(str(key)) == field_key(step))
            record = record[step] if step in record else next(alike, ABSENT)
        elif isinstance(record, list) and re.fullmatch(r"-?\d{1,9}", step):
            record = record[int(step)] if -len(record) <= int(step) < len(record) else ABSENT
        else:
            return ABSENT
    return record


def holds(record: Mapping[Any, Any], names: Sequence[str]) -> bool:
    """Whether the record has one of these fields, however it is spelt."""
    keys = {field_key(str(key)) for key in record}
    return any(field_key(n) in keys or ("." in n and at(record, n) is not ABSENT) for n in names)


def leaves(record: Mapping[Any, Any], depth: int = 3) -> dict[str, Any]:
    """Every value that is no object, or is an inner prediction, by its dotted name."""
    found = {}
    for key, value in record.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {"0": value[0]}
        if not isinstance(value, dict) or (depth < 3 and spelling(key) in PREDICTED):
            found[str(key)] = value
        elif depth:
            found |= {f"{key}.{path}": leaf for path, leaf in leaves(value, depth - 1).items()}
    return found
