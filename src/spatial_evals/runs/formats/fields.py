"""The fields of a prediction's record: their many names, and those within inner objects."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from typing import Any

from spatial_evals.files.reading import parse_json
from spatial_evals.files.rows import Row
from spatial_evals.files.tables import field_key

# The names under which the field's tools save an id, a prediction and what they echo of the question.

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


# Inner objects: dotted names, and what is taken from within without being named.

_DEPTH = 3  # of the objects that are searched unasked
# Objects that describe the question. The id in any other may be an object's or a scene's.
_QUESTION_HOLDERS = ("doc", "item", "sample", "example", "question", "data", "input", "meta", "metadata")
_ECHOED = frozenset((*QUESTIONS, *SCENES, *VIDEOS, "situation"))
_ABSENT = object()


def flattened(row: Row, named: Sequence[str]) -> Row:
    """The row with its ``named`` dotted fields, its inner ids, and the inner fields that it lacks itself."""
    given = row.fields
    if not named and _are_plain(tuple(given)) and not any(map(isinstance, given.values(), repeat(dict))):
        return row
    added = {name: value for name in named if name not in given and (value := at(given, name)) is not _ABSENT}
    added |= {name: _sole(given[name]) for name in HARNESS_REPLIES if name in given}
    inner: dict[str, list[Any]] = {}
    for holder, within in _inner_objects(given, _DEPTH):
        is_question = holder.rpartition(".")[2] in _QUESTION_HOLDERS or names_any(within, QUESTIONS)
        for key, value in within.items():
            name = spelling(key)
            if name in IDS and name != "source" and (name != "id" or is_question):
                added[f"{holder}.{key}"] = value
            elif name in PREDICTED or (name in _ECHOED and isinstance(value, str)):
                inner.setdefault(name, []).append(value)
    if given.keys().isdisjoint(CLEAR):
        if reply := next((name for name in HARNESS_REPLIES if name in given), None):
            inner = {name: values for name, values in inner.items() if name in _ECHOED}
            added["prediction"] = added[reply]
    else:
        inner = {name: values for name, values in inner.items() if name in _ECHOED}
    for name, values in inner.items():
        if not isinstance(given.get(name), str) and len(set(map(repr, values))) == 1:
            added[name] = values[0]
    return replace(row, fields={**given, **added}) if added else row


@lru_cache  # a file's records mostly have the same fields
def _are_plain(names: tuple[Any, ...]) -> bool:
    return not any("." in str(name) or name in HARNESS_REPLIES for name in names)


def _sole(value: Any) -> Any:
    """Harnesses keep a reply in a list of requests, and in a list of repeats."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list | str | None):
        inner = _sole(value[0])
        return inner if isinstance(inner, str | None) else value
    return value


def _inner_objects(record: Mapping[Any, Any], depth: int) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    for key, value in record.items():
        if not isinstance(key, str) or key in ANSWERS:
            continue
        if isinstance(value, dict):
            yield key, value
            if depth > 1:
                yield from ((f"{key}.{path}", found) for path, found in _inner_objects(value, depth - 1))
        elif "." in key and not key.startswith(DOTTED_ANSWERS):  # a table made of nested records
            holder, _, name = key.rpartition(".")
            yield holder, {name: value}


def at(record: Any, name: str) -> Any:
    """The value at a name such as ``response.choices.0.text`` or ``response.choices[0].text``."""
    steps = re.findall(r"[^.\[\]]+", name)
    if len(steps) < 2:
        return _ABSENT
    for step in steps:
        if isinstance(record, str) and record.startswith(("[", "{")):  # a cell that holds JSON
            try:
                record = parse_json(record)
            except ValueError:
                return _ABSENT
        if isinstance(record, Mapping):
            alike = (value for key, value in record.items() if field_key(str(key)) == field_key(step))
            record = record[step] if step in record else next(alike, _ABSENT)
        elif isinstance(record, list) and re.fullmatch(r"-?\d{1,9}", step):
            record = record[int(step)] if -len(record) <= int(step) < len(record) else _ABSENT
        else:
            return _ABSENT
    return record


def holds(record: Mapping[Any, Any], names: Sequence[str]) -> bool:
    """Whether the record has one of these fields, be it dotted."""
    spelt = list(map(spelling, names))
    return names_any(record, spelt) or any(at(record, name) is not _ABSENT for name in names if "." in name)


def leaves(record: Mapping[Any, Any], depth: int = _DEPTH) -> dict[str, Any]:
    """Every value that is no object, by its dotted name."""
    found = {}
    for key, value in record.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {"0": value[0]}
        if not isinstance(value, dict):
            found[str(key)] = value
        elif depth:
            found |= {f"{key}.{path}": leaf for path, leaf in leaves(value, depth - 1).items()}
    return found
