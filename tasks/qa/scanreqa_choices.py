"""The four coordinates of a ScanReQA absolute question, each as a line such as ``A. (1.20, 0.35, 0.80)``.

Where the released file keeps them is unconfirmed, so every likely place is tried.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import is_offline
from spatial_evals.errors import InputError, warn_once
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.records import Item, Scene

OUTPUTS = "output_cache/Eval_result_AbsSpatialQA"

_HUB = "EmbodiedCity/ScanReQA"
_MOST_DOWNLOADS = 3  # every model was asked the same questions, so more files would add nothing
_LETTERS = ("A", "B", "C", "D")
_NUMBER = r"[-+]?(?:\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,3})?"
_AXIS = rf"(?:[xyz] ?[=:] ?)?({_NUMBER})"
_POINT = re.compile(rf"[(\[<]?\s{{0,4}}{_AXIS}[,\s]{{1,6}}{_AXIS}[,\s]{{1,6}}{_AXIS}(?:\s{{0,4}}[)\]>])?")
_CHOICE = re.compile(rf"\(?\b([A-D])\b[\s.:)'\"=]{{0,6}}{_POINT.pattern}[,;]?")
_MIN_GAP = 0.5  # metres between generated options, so that one is clearly the closest
_SHELL = {"wall", "floor", "ceiling"}


def _lines(points: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return tuple(f"{letter}. ({', '.join(point)})" for letter, point in zip(_LETTERS, points, strict=True))


def in_text(text: str) -> tuple[str, ...] | None:
    found = _CHOICE.findall(text)[-4:]
    return (
        _lines([point for _, *point in found]) if tuple(choice[0] for choice in found) == _LETTERS else None
    )


def without_listed(text: str) -> str:
    return _CHOICE.sub("", text).rstrip() if in_text(text) else text


def in_fields(row: Row) -> tuple[str, ...] | None:
    """From a field named like options or choices, as a text, list or mapping; or from the fields A to D."""
    values = [
        value for name, value in row.fields.items() if re.search("option|choice|candidate", name.lower())
    ]
    for value in (*values, dict(row.fields)):
        if isinstance(value, dict):
            by_letter = {name.upper().removeprefix("OPTION_"): part for name, part in value.items()}
            value = [by_letter.get(letter) for letter in _LETTERS]
        if isinstance(value, str) and (lines := in_text(value)):
            return lines
        if isinstance(value, list) and len(value) == len(_LETTERS):
            points = [_point(part, letter) for part, letter in zip(value, _LETTERS, strict=True)]
            if all(points):
                return _lines(points)
    return None


def _point(value: Any, letter: str) -> tuple[str, ...]:
    if isinstance(value, dict):
        value = [value.get(axis) for axis in "xyz"]
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    found = _POINT.fullmatch(re.sub(rf"^\(?{letter}[.:)]? ?", "", text.strip()))
    return found.groups() if found else ()


def in_authors_outputs(data: DataFolder, items: Sequence[Item]) -> dict[str, tuple[str, ...]]:
    """From the instructions in the one output file that covers the most of these items."""
    best: dict[str, tuple[str, ...]] = {}
    references = {item.id: item.references[:1] for item in items}
    for path in _output_files(data):
        found = {}
        for row in read_rows(path):
            with suppress(InputError):  # a record of another form holds no options
                # Another right letter means that the options were in another order.
                same_order = references.get(row.id("source")) == row.texts("response_gt")[:1]
                if same_order and (lines := in_text(row.text("instruction"))):
                    found[row.id("source")] = lines
        best = max(best, found, key=len)
        if len(best) == len(items):
            break
    return best


def present_outputs(data: DataFolder) -> list[Path]:
    found = sorted((data.root / "scanreqa").glob(f"**/{PurePosixPath(OUTPUTS).name}/**/*.json*"))
    return [path for path in found if path.suffix in (".json", ".jsonl", ".gz")]


def _output_files(data: DataFolder) -> Iterator[Path]:
    yield from (present := present_outputs(data))
    if present or is_offline():
        return
    from spatial_evals.data.retrying import DownloadError
    from spatial_evals.data.transfer import store

    repository, remote = data.repository(_HUB), f"{OUTPUTS}/PC"
    try:
        names = sorted(name for name in repository.files(remote) if name.startswith(remote))
        for name in [name for name in names if name.endswith(".json")][:_MOST_DOWNLOADS]:
            target = data.root / "scanreqa" / name
            with repository.open(name) as file:
                store(file, target)
            repository.record(target)
            yield target
    except DownloadError as error:
        warn_once(f"The authors' outputs could not be downloaded from {remote} of {_HUB}: {error}.")


def generate(row: Row, scene: Scene, seed: int) -> tuple[str, ...] | None:
    """The referred object's centre under the official letter, among three other objects' centres."""
    letter, (target_id, *_) = row.texts("answers")[0].strip().upper(), row.integers("referred_obj_id")
    centres = [thing.center for thing in scene.objects if thing.id == target_id]
    if letter not in _LETTERS or not centres:
        return None
    others = sorted(thing.center for thing in scene.objects if thing.label not in _SHELL)
    random.Random(f"{seed}/{row.id('question_id')}").shuffle(others)
    for centre in others:
        if len(centres) < len(_LETTERS) and all(math.dist(centre, taken) >= _MIN_GAP for taken in centres):
            centres.append(centre)
    if len(centres) < len(_LETTERS):
        return None
    centres.insert(_LETTERS.index(letter), centres.pop(0))
    return _lines([[f"{round(value, 2) + 0.0:.2f}" for value in centre] for centre in centres])
