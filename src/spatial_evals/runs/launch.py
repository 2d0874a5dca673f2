"""Asking a model, for the analyses that need runs. A host does the work, resuming and retrying."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.identity import SECRET
from spatial_evals.signature import short_hash

_LOG_FORM = "2"  # a finished log of the first form may hold a service's errors as replies


@dataclass(frozen=True)
class Launch:
    model: str
    base_url: str | None = None
    model_args: Mapping[str, Any] = field(default_factory=dict)
    limit: int | None = None
    epochs: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    max_connections: int | None = None
    log_dir: Path = Path("logs")

    def requests(self, evaluation: Evaluation) -> int:
        return len(evaluation.items[: self.limit]) * (self.epochs or 1)

    def task_options(self, evaluation: Evaluation) -> dict[str, Any]:
        """Less those that change no reply, so that a run resumes whatever they are."""
        idle = ("brief", "keep_going", "resume")
        return {name: value for name, value in evaluation.options.items() if name not in idle}

    def folder(self, evaluation: Evaluation) -> Path:
        """Where a run's logs go. A host knows a task only by its arguments; this adds the signature."""
        arguments = {name: value for name, value in self.model_args.items() if not SECRET.search(name)}
        options = self.task_options(evaluation)
        asking = [arguments, self.limit, self.epochs, self.temperature, self.max_tokens, options]
        identity = short_hash(
            [_LOG_FORM, evaluation.signature, self.model, json.dumps(asking, sort_keys=True, default=str)]
        )
        model = re.sub(r"[^\w.-]+", "_", self.model)[-60:]
        return self.log_dir / f"{evaluation.entry.name}-{evaluation.settings.context}-{model}-{identity}"


def run_in_host(evaluations: Sequence[Evaluation], launch: Launch) -> list[Path]:
    """The log of each evaluation, once it may be scored. An unfinished earlier call's runs are resumed."""
    for evaluation in evaluations:
        evaluation.check(evaluation.items[: launch.limit])
    return extensions.component("model_clients", "runs")(evaluations, launch)


def refuse_exploring(evaluation: Evaluation, who: str) -> None:
    """For the ways of asking that send one request for each item."""
    if evaluation.asking_context.explores:
        raise OptionError(
            f"{who} cannot answer a model's moves, which the context {evaluation.settings.context} needs. "
            "Use the context tour, which sends as many pictures at once, or run in Inspect or "
            "`spatial_evals.evaluate`."
        )


def refuse_likelihood(evaluation: Evaluation) -> None:
    """For every way of asking but lm-eval's."""
    if evaluation.settings.likelihood:
        raise OptionError("Only lm-eval gives log-likelihoods. Run the task there, or leave out likelihood.")
