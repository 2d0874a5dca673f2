"""Results are named by model and input, as in ``gpt-4o, graph``."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from spatial_evals.analysis.setups import described, differing, seeds_of, setup_of
from spatial_evals.errors import SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL, NO_CONTROL, Shapes
from spatial_evals.report import Report

_LONGEST_VALUE = 24  # characters of an option, such as a system message
_LONGEST_DIFFERENCE = 60
_OWN_OBJECTS = re.compile("(?:predicted-)?user")
_ENDINGS = (".gz", ".json", ".jsonl", ".eval")


class Name(str):
    """A result's name, which remembers its parts."""

    source: str  # the file
    subject: str  # the user's label, else the model, else the file's name
    is_label: bool

    @classmethod
    def made(cls, text: str, source: str, subject: str, is_label: bool = False) -> Name:
        """A name with these parts."""
        name = cls(text)
        name.source, name.subject, name.is_label = source, subject, is_label
        return name

    @classmethod
    def of(cls, key: str, report: Report) -> Name:
        """The key of a mapping of reports as a name."""
        return key if isinstance(key, cls) else cls.made(key, key, report.model or key)


def model_name(report: Report) -> str:
    """Empty where the result does not say."""
    return report.model or ""


def input_name(report: Report) -> str:
    """The context, its control and the prompt's options that are not at their defaults."""
    context, control = report.options.get("context", EXTERNAL), report.options.get("control", NO_CONTROL)
    parts = [] if context == EXTERNAL else [context]
    parts += [] if control in (NO_CONTROL, context) else [control]
    options = _prompt_options(report)
    # A table's path may change and so shapes nothing, but its objects must not pass for the true ones.
    if whose := _OWN_OBJECTS.match(report.signature_fields.get("objects", "")):
        options["objects"] = whose[0]
    return ", ".join(parts + [_option(name, value) for name, value in options.items()])


def _prompt_options(report: Report) -> dict[str, Any]:
    try:
        evaluation = Evaluation(report.benchmark, **report.options)
    except SpatialEvalsError:  # its plugin or its files are elsewhere
        return {}
    changed = {name for part in evaluation.option_sets for name in part.changed()} - {"context"}
    return {
        name: value
        for name, value in sorted(report.options.items())
        if name in changed
        and Shapes.PROMPT in evaluation.shapes(name)
        and Shapes.SELECTION not in evaluation.shapes(name)
    }


def _option(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return name if value else f"no {name}"
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    text = PurePath(text).name if PurePath(text).is_absolute() else " ".join(text.split())
    return f"{name}={text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + '...'}"


def named(results: Sequence[tuple[str, Report]], labels: Mapping[str, str]) -> dict[str, Report]:
    """The reports by ``Name``, from pairs of a file and a report. ``labels`` are the user's, by file.

    Names that collide gain what tells them apart: the benchmark, a setting, the seed, the file, a number.
    """
    files = short_names([source for source, _ in results])
    subjects = [labels.get(source) or report.model or files[source] for source, report in results]
    names = [
        subject if source in labels else ", ".join(filter(None, [subject, input_name(report)]))
        for subject, (source, report) in zip(subjects, results, strict=True)
    ]
    further: list[list[str]] = [[] for _ in results]

    def full(at: int) -> str:
        return f"{names[at]} ({', '.join(further[at])})" if further[at] else names[at]

    aspects: list[Callable[[str, Report], str]] = [
        lambda _, report: report.benchmark,
        lambda _, report: report.options["split"],
        lambda _, report: input_name(report),
    ]
    steps = [*map(_each, aspects), _settings, _seeds, _each(lambda source, _: files[source])]
    for step in steps:
        alike = defaultdict(list)
        for at in range(len(results)):
            alike[full(at)].append(at)
        for members in (members for members in alike.values() if len(members) > 1):
            texts = step([results[at] for at in members])
            for at, text in zip(members, texts, strict=True):
                further[at] += [text] if text and len(set(texts)) > 1 else []
    found: dict[str, Report] = {}
    for at, (source, report) in enumerate(results):
        found[Name.made(unused(full(at), found), source, subjects[at], source in labels)] = report
    return found


def unused(name: str, taken: Mapping[str, Any] | Sequence[str]) -> str:
    """The name, with a number if it is taken."""
    candidates = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


def _each(aspect: Callable[[str, Report], str]) -> Callable[[Sequence[tuple[str, Report]]], list[str]]:
    return lambda results: [aspect(source, report) for source, report in results]


def _settings(results: Sequence[tuple[str, Report]]) -> list[str]:
    setups = [setup_of(report, follows_seed=True) for _, report in results]
    texts = [described(setup, differing(setups)) for setup in setups]
    return texts if max(map(len, texts)) <= _LONGEST_DIFFERENCE else [""] * len(texts)


def _seeds(results: Sequence[tuple[str, Report]]) -> list[str]:
    columns = zip(*(seeds_of(report) for _, report in results), strict=True)
    varied = next((seeds for seeds in columns if len(set(seeds)) > 1), [None] * len(results))
    return ["" if seed is None else f"seed {seed}" for seed in varied]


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
