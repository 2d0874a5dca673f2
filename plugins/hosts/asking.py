"""What both hosts do alike when they ask a model."""

from __future__ import annotations

import base64
import mimetypes
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.reading import read_bytes
from spatial_evals.files.writing import require_writable
from spatial_evals.options import QUOTING

_Element = TypeVar("_Element")
_TEXT_OPTIONS = ("system", "instruction")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def by_scene(elements: Iterable[_Element], scene_of: Callable[[_Element], str]) -> list[_Element]:
    """Each scene's elements together, so that a server's prefix cache holds the scene meanwhile."""
    scenes: dict[str, list[_Element]] = {}
    for element in elements:
        scenes.setdefault(scene_of(element), []).append(element)
    return [element for together in scenes.values() for element in together]


def stated_token_limit(evaluation: Evaluation) -> int | None:
    """The limit on a reply, where it is part of the benchmark. Otherwise a service knows its own best."""
    generation = evaluation.entry.generation
    return generation.max_tokens if "max_tokens" in generation.model_fields_set else None


def loggable(reply: str) -> str:
    """The reply without lone surrogates, which the hosts cannot write to their logs."""
    return _LONE_SURROGATE.sub("\ufffd", reply)


def hosted_evaluation(benchmark: str, options: Mapping[str, Any]) -> Evaluation:
    """Raises now for what a host could not do, or would fail at only after every model call."""
    evaluation = Evaluation(benchmark, **options)
    if evaluation.asking_context.sends_points:
        raise OptionError(
            f"A host cannot send a point cloud, so it cannot run the context {evaluation.settings.context}. "
            "Use `spatial_evals.evaluate` with a Python function, or `spatial-evals export`."
        )
    if evaluation.settings.likelihood and not any(
        evaluation.benchmark.possible_answers(item.question) for item in evaluation.items
    ):
        raise OptionError(
            f"likelihood chooses among a question's possible answers, and those of {benchmark} are open. "
            "Leave it out: a base model then answers after a cue."
        )
    if not evaluation.has_answers:
        require_writable(evaluation.settings.submission or Path.cwd() / "submission.json")
    return evaluation


def data_url(picture: Path) -> str:
    kind = mimetypes.guess_type(picture.name)[0] or "image/png"
    return f"data:{kind};base64,{base64.b64encode(read_bytes(picture)).decode()}"


def refuse_cut_by_yaml(options: Mapping[str, Any], words: Sequence[str]) -> None:
    """Inspect reads -T as YAML, which drops what follows " #" and joins lines, and leaves no trace of it.

    ``words`` are the values of -T as they were typed.
    """
    for name in _TEXT_OPTIONS:
        typed = [found[1].strip() for word in words if (found := re.match(f"(?s){name}=(.*)", word))]
        if name in options and typed and not typed[-1].startswith(("'", '"', "|", ">")):
            value = options[name]
            if (",".join(map(str, value)) if isinstance(value, list) else value) != typed[-1]:
                raise OptionError(f"Inspect has changed the text of {name} to {value!r:.200}. {QUOTING}.")


def refuse_cut_at_comma(keys: Iterable[str], options: Mapping[str, Any]) -> None:
    """lm-eval takes "Use metres, with z=up" for a text and a further key."""
    if any(name in options for name in _TEXT_OPTIONS) and (rest := [key for key in keys if " " in key]):
        raise OptionError(f"lm-eval has cut a text at the comma before {rest[0].strip()!r}. {QUOTING}.")
