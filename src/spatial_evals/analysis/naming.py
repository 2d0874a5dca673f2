"""Results are named by model and input, as in ``gpt-4o, graph``."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from spatial_evals.analysis.result import Name, Result
from spatial_evals.extend.context import boxes_shown
from spatial_evals.options import EXTERNAL, NO_CONTROL, Shapes
from spatial_evals.recipe import differing
from spatial_evals.report import Report
from spatial_evals.runs.suites import grouped, own_folder

_LONGEST_VALUE = 24  # characters of an option, such as a system message
_LONGEST_DIFFERENCE = 60
_ENDINGS = (".gz", ".json", ".jsonl", ".eval")


def input_name(result: Result, but: str = "") -> str:
    """The context, its control and the prompt's options that are not at their defaults, ``but`` for one."""
    chosen = result.report.options
    parts = [
        chosen[name]
        for name in ("context", "control")
        if name != but and chosen.get(name) not in (None, EXTERNAL, NO_CONTROL)
    ]
    shapes = result.evaluation.shapes if result.recipe.options else None
    options = {
        name: value
        for name, value in result.recipe.options.items()
        if shapes and name != "context" and Shapes.SELECTION not in shapes(name)
    }
    if shapes and (control := result.evaluation.control):  # its strength, even at the default
        options |= control.options.model_dump(mode="json")
    # A table's path may change and so shapes nothing, but its objects must not pass for the true ones.
    if chosen.get("object_table"):
        options["objects"] = "predicted-user" if chosen.get("objects") == "predicted" else "user"
    if boxes := boxes_shown(result.report.signature_fields):  # whether or not they were asked for
        options["geometry"] = boxes
    return ", ".join(parts + [_option(name, value) for name, value in options.items() if name != but])


def _option(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return name if value else f"no {name}"
    text = ("+".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
    text = PurePath(text).name if PurePath(text).is_absolute() else " ".join(text.split())
    return f"{name}={text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + '...'}"


def named(results: Sequence[tuple[str, Report]], labels: Mapping[str, str]) -> dict[str, Report]:
    """The reports by ``Name``, from pairs of a file and a report. ``labels`` are the user's, by file.

    Names that collide gain what tells them apart: the benchmark, a setting, the seed, the path, a number.
    """
    files = short_names([source for source, _ in results])
    runs = [Result(source, report) for source, report in results]
    subjects = [labels.get(run.label) or _model_name(run, runs) or files[run.label] for run in runs]
    names = [
        subject if run.label in labels else ", ".join(filter(None, [subject, input_name(run)]))
        for subject, run in zip(subjects, runs, strict=True)
    ]
    further: list[list[str]] = [[] for _ in runs]

    def full(at: int) -> str:
        return f"{names[at]} ({', '.join(further[at])})" if further[at] else names[at]

    aspects: list[Callable[[Result, Sequence[Result]], str]] = [
        lambda run, _: run.report.benchmark,
        lambda run, _: run.report.options["split"],
        lambda run, _: input_name(run),
        _settings,
        seed_name,
        lambda run, others: own_folder(run.label, [other.label for other in others]),
        lambda run, _: files[run.label],
    ]
    for aspect in aspects:
        for members in (alike for alike in grouped(range(len(runs)), full) if len(alike) > 1):
            texts = [aspect(runs[at], [runs[other] for other in members]) for at in members]
            for at, text in zip(members, texts, strict=True):
                if text and len(set(texts)) > 1:
                    further[at].append(text)
    found: dict[str, Report] = {}
    for at, run in enumerate(runs):
        found[Name.made(unused(full(at), found), run.label, subjects[at], run.label in labels)] = run.report
    return found


def _model_name(run: Result, others: Sequence[Result]) -> str:
    """With whatever tells it from other models of that name, such as the checkpoint."""
    own = run.report.identity
    namesakes = [other.report.identity for other in others if other.report.model == own.name]
    names = dict.fromkeys(name for other in namesakes if not own.is_named for name in own.differences(other))
    if len(names) > 1:  # each checkpoint may have had a server of its own
        names.pop("model's address", None)
    told = described(run, names).replace("model's ", "")
    return f"{own.name} ({told})" if told else own.name


def unused(name: str, taken: Mapping[str, Any] | Sequence[str]) -> str:
    """The name, with a number if it is taken."""
    candidates = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


def differences(first: Result, second: Result) -> list[str]:
    """The names of all that sets two runs apart, other than their models and seeds."""
    changes = first.recipe.differences(second.recipe, any_seed=True)
    changes += differing(*({**run.report.generation, "seed": None} for run in (first, second)))
    return [change.name for change in changes]


def described(result: Result, names: Iterable[str]) -> str:
    """``protocol=leo, temperature=0.7``."""
    values = {name: result.settings.get(name) for name in names}
    return ", ".join(f"{name}={spelt(value)}" for name, value in values.items() if value is not None)


def spelt(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)


def _settings(run: Result, others: Sequence[Result]) -> str:
    names = dict.fromkeys(name for other in others[1:] for name in differences(others[0], other))
    is_short = all(len(described(one, names)) <= _LONGEST_DIFFERENCE for one in others)
    return described(run, names) if is_short else ""


def seed_name(run: Result, others: Sequence[Result]) -> str:
    """``seed 1``, by the first kind of seed in which these runs differ."""
    varied = (own for at, own in enumerate(run.seeds) if any(other.seeds[at] != own for other in others))
    return "" if (seed := next(varied, None)) is None else f"seed {seed}"


def short_names(sources: Sequence[str]) -> dict[str, str]:
    """Each file's name without its ending, and with as many folders as tell it from the others."""
    paths = {source: PurePath(source).parts for source in sources}
    names = {}
    for source, parts in paths.items():
        others = [other for other in paths.values() if other != parts]
        tails = (_tail(parts, depth) for depth in range(1, len(parts) + 1))
        unique = (t for depth, t in enumerate(tails, 1) if all(_tail(o, depth) != t for o in others))
        names[source] = next(unique, source)
    return names


def _tail(parts: Sequence[str], depth: int) -> str:
    path = PurePath(*parts[-depth:])
    while path.suffix.lower() in _ENDINGS:
        path = path.with_suffix("")
    return path.as_posix()
