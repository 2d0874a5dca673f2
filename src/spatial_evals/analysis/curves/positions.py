"""Where a run stands along an axis, and what else sets two runs apart."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath
from typing import Any

from spatial_evals.analysis.naming import short_names, spelt
from spatial_evals.analysis.result import Result
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import InputError, OptionError, SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.files.writing import to_json
from spatial_evals.identity import Identity
from spatial_evals.options import NO_CONTROL, Shapes, choose
from spatial_evals.recipe import differing
from spatial_evals.runs.suites import natural

STEP = "step"
_NUMBER = r"(\d+(?:,\d{3}|_000)*(?:\.\d+)?)([km]?)(?![^\W_])"
_WORDS = {STEP: "(?:global[-_ ]?)?steps?|checkpoint|ckpt|iter(?:ation)?", "epoch": "epochs?"}
_STATED = {
    name: re.compile(rf"(?<![a-z])(?:{words})[-_=: ]?{_NUMBER}", re.I) for name, words in _WORDS.items()
}
_BARE = re.compile(rf"^{_NUMBER}$", re.I)  # a label, file or folder, where no run states its step in words
# Trainers write these beside the step, as in step1000-tokens4B or epoch=2-step=500.
_PROGRESS = re.compile(
    rf"[-_, ]?(?<![a-z])({'|'.join(_WORDS.values())}|tokens|(val_)?loss)[-_= ]?\d+(\.\d+)?[kmbt]?", re.I
)
_POWERS = {"": 1, "k": 1000, "m": 1_000_000}
_DEGREES = ("none", "minimal", "low", "medium", "high", "xhigh")  # of reasoning effort or picture detail
_BLANK = "*"


def _options(run: Result) -> dict[str, Any]:
    """A run without a control counts as having each control's options at their neutral values."""
    controls = {} if is_controlled(run) else extensions.working("controls")
    neutral = {name: value for one in controls.values() for name, value in one.neutral_options.items()}
    return {**neutral, **run.evaluation.values, **run.report.options}


def is_controlled(run: Result) -> bool:
    return run.report.options.get("control", NO_CONTROL) != NO_CONTROL


_SETTINGS: dict[str, Callable[[Result], Mapping[str, Any]]] = {
    "option": _options,
    "generation": lambda run: run.report.generation,
    "model": lambda run: {"model": run.report.model or run.name.subject, **run.report.identity.arguments},
}


@dataclass(frozen=True, eq=False)
class Position:
    """A run on the axis. ``identity`` and ``called`` leave out whatever states the value."""

    run: Result
    value: float | str
    order: tuple[Any, ...]
    identity: Identity
    called: str = ""  # the user's label or, where only that states the step, the file's name


class Axis:
    """``step``, ``epoch``, an option, a generation setting or an argument of the model."""

    def __init__(self, name: str, runs: Sequence[Result]):
        self.name = name
        values = {
            kind: {run: own[name] for run in runs if name in (own := settings(run))}
            for kind, settings in _SETTINGS.items()
        }
        varied = [kind for kind, own in values.items() if len(set(map(_value, own.values()))) > 1]
        self._kind = next(iter(varied), STEP)
        if varied:
            self.positions = [self._at(run, value) for run, value in values[self._kind].items()]
        elif name in _STATED:
            files = _own_paths([run.name.source for run in runs])
            found = (
                [_at_step(run, files[run.name.source], form) for run in runs]
                for form in (_STATED[name], _BARE)
            )
            self.positions = list(filter(None, next(filter(any, found), ())))
        else:
            known = {key for run in runs for settings in _SETTINGS.values() for key in settings(run)}
            choose("setting", name, [*_STATED, *sorted(known)], "This set of results")
            raise OptionError(f"The results do not differ in {name}, so there is no curve along it.")
        self._signed = cache(_signed_today)

    def _at(self, run: Result, given: Any) -> Position:
        value, identity, name = _value(given), run.report.identity, run.name
        stated = re.compile(
            rf"({re.escape(self.name)}[-_=: ]?)?(?<![^\W_]){re.escape(spelt(value))}(?![\w.])"
        )
        if self._kind == "model":
            own = {key: one for key, one in identity.arguments.items() if key != self.name}
            called = _BLANK if self.name == "model" else stated.sub(_BLANK, identity.name)
            identity = replace(identity, name=called, arguments=own, address=None)
        size = len(given) if isinstance(given, list) else _DEGREES.index(value) if value in _DEGREES else 0
        order = (1, size, *natural(value)) if isinstance(value, str) else (0, value)
        return Position(run, value, order, identity, stated.sub(_BLANK, name.subject) * name.is_label)

    def apart(self, one: Position, other: Position, metric: str) -> list[str]:
        """The names of all else in which two runs differ, other than their seeds."""
        first, second = one.run, other.run
        names = [] if one.called == other.called else ["name"]
        if not (first.name.is_label and second.name.is_label):  # a label vouches for the model
            names += one.identity.differences(other.identity)
        free = {"seed": None} | ({self.name: None} if self._kind == "generation" else {})
        names += [c.name for c in differing(*({**run.report.generation, **free} for run in (first, second)))]
        options = {c.name for c in differing(first.recipe.options, second.recipe.options)}
        fields = {c.name for c in first.recipe.differences(second.recipe, metric, any_seed=True)} - options
        if self._kind == "option":
            options -= self._following(first, second)
            if one.order != other.order or first.recipe.options != second.recipe.options:
                fields -= self._moved(first, second)
        return [*names, *sorted(options | fields)]

    def _following(self, first: Result, second: Result) -> set[str]:
        """The axis, and its control where one run has none."""
        is_switched = (self.name in first.evaluation.values) != (self.name in second.evaluation.values)
        return {self.name, "control"} if is_switched else {self.name}

    def _moved(self, first: Result, second: Result) -> set[str]:
        """The signature's fields that the option moves, found by signing the first run with both values."""
        shapes = first.evaluation.shapes(self.name)
        if shapes is Shapes.SELECTION:
            return {"subset"}
        own = first.evaluation.options
        changed = {n: v for n, v in own.items() if n not in first.recipe.options and n != self.name}
        changed |= {n: v for n, v in second.evaluation.options.items() if n == self.name}
        options = own, changed | dict(second.recipe.options)
        try:
            one, other = (
                self._signed(first.report.benchmark, tuple(map(_frozen, o.items()))) for o in options
            )
        except SpatialEvalsError:  # its data is elsewhere
            return {self.name, "context", "control"}
        return {
            name
            for name in {*one, *other}
            if one.get(name) != other.get(name)
            # If only one run is signed as it would be today, something else has changed too.
            and (
                name == "subset"
                or first.seeds != second.seeds
                or (one.get(name) == first.recipe.fields.get(name))
                == (other.get(name) == second.recipe.fields.get(name))
            )
        }


def _frozen(pair: tuple[str, Any]) -> tuple[str, Any]:
    return pair[0], tuple(pair[1]) if isinstance(pair[1], list) else pair[1]


def _signed_today(benchmark: str, options: tuple[tuple[str, Any], ...]) -> dict[str, str]:
    with without_downloads():
        return Evaluation(benchmark, **dict(options)).recipe().fields


def _value(given: Any) -> float | str:
    """A number, also from a host's text, or else text."""
    if isinstance(given, list):
        return "+".join(map(str, given)) or "none"
    try:
        number = math.nan if isinstance(given, bool) else float(given)
    except (TypeError, ValueError):
        number = math.nan
    if math.isfinite(number):
        return int(number) if number.is_integer() else number
    return "unset" if given is None else given if isinstance(given, str) else to_json(given)


def _own_paths(sources: Sequence[str]) -> dict[str, list[str]]:
    """Each file's name, after those of its folders that not all the files lie in."""
    folders = {source: PurePath(source).parent.parts for source in sources}
    return {
        source: [part for part in own if not all(part in other for other in folders.values())]
        + [short_names([source])[source]]
        for source, own in folders.items()
    }


def _steps(texts: Sequence[str], form: re.Pattern[str]) -> set[float]:
    found = [pair for text in texts for pair in form.findall(text)]
    return {round(float(re.sub("[,_]", "", digits)) * _POWERS[power.lower()], 6) for digits, power in found}


def _at_step(run: Result, path: Sequence[str], form: re.Pattern[str]) -> Position | None:
    """All that state a step must agree on one."""

    def without_step(text: str) -> str:
        return _PROGRESS.sub("", form.sub(_BLANK, text)) if form.search(text) else text

    identity, name = run.report.identity, run.name
    arguments = {key: f"{key}={value}" for key, value in identity.arguments.items()}
    places = {
        "model": _steps([identity.name, *arguments.values()], form),
        "label": _steps([name.subject] * name.is_label, form),
        "file": _steps(path, form),
    }
    if not (stated := {place: steps for place, steps in places.items() if steps}):
        return None
    if len(agreed := set.intersection(*stated.values())) != 1:
        told = (f"its {place} says {' and '.join(map(spelt, sorted(s)))}" for place, s in stated.items())
        raise InputError(
            f"The step of {name.source} is ambiguous: {', '.join(told)}. They must agree on one. Rename the "
            'file, or choose among several with --label "FILE=NAME step 500".'
        )
    called = without_step(name.subject) if name.is_label else ""
    if not called and not identity.name:  # only the file says which model it is
        called = "/".join(without_step(part) for part in path if form.search(part))
    elif not called and "model" not in stated:  # one name was served for all
        called = "/".join(without_step(part) for part in path[:-1] if not form.fullmatch(part))
    own = {key: without_step(text).removeprefix(f"{key}=") for key, text in arguments.items()}
    # Each checkpoint may have had a server of its own.
    identity = replace(identity, name=without_step(identity.name), arguments=own, address=None)
    step = _value(agreed.pop())
    return Position(run, step, (0, step), identity, called)
