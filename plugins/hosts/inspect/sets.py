"""Running evaluations as Inspect eval sets, which resume from their logs."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from inspect_ai import eval_set
from inspect_ai.log import EvalLog
from inspect_ai.model import Model, get_model

from spatial_evals.errors import OptionError, SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts.inspect import registry
from spatial_evals.plugins.hosts.inspect.supervisor import Supervisor
from spatial_evals.runs.launch import Launch
from spatial_evals.runs.responses import explained

_RETRIES = 4  # of one call, which takes about a minute. Inspect's default is to retry for ever
_RERUN = "Run the command again to ask what is left."


def run_set(evaluations: Sequence[Evaluation], launch: Launch) -> list[Path]:
    registry.register_tasks()
    # Standard output belongs to the command's own result.
    with redirect_stdout(sys.stderr):
        return [_run(evaluation, launch) for evaluation in evaluations]


def _run(evaluation: Evaluation, launch: Launch) -> Path:
    given = {
        "temperature": launch.temperature,
        "max_tokens": launch.max_tokens,
        "max_connections": launch.max_connections,
    }
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    folder = launch.folder(evaluation)
    task = getattr(registry, evaluation.entry.name)(**launch.task_options(evaluation))
    supervisor: Supervisor = task.early_stopping
    supervisor.keep_going, supervisor.quiet, supervisor.rerun = evaluation.settings.keep_going, True, _RERUN
    for _ in range(2):  # a passing fault of the service gets one more try
        finished, (log,) = eval_set(
            task,
            str(folder),
            model=_model(launch),
            limit=launch.limit,
            epochs=launch.epochs,
            retry_attempts=0,
            retry_immediate=False,  # or Inspect warns that there is nothing to retry
            max_retries=_RETRIES,
            display="rich" if sys.stderr.isatty() else "none",
            **settings,
        )
        attempt = supervisor.last
        if finished or not attempt or not attempt.finished:
            break
        if not any(failure.hits_every_call for failure in attempt.calls.failures.values()):
            break
    if not finished:
        _refuse_unusable(log, supervisor, folder)
    return Path(log.location.removeprefix("file://"))


def _model(launch: Launch) -> Model:
    try:
        return get_model(launch.model, base_url=launch.base_url, **launch.model_args)
    except Exception as error:  # whatever its providers raise
        raise OptionError(
            f"Inspect cannot use the model {launch.model}: {getattr(error, 'message', error)}"
        ) from None


def _refuse_unusable(log: EvalLog, supervisor: Supervisor, folder: Path) -> None:
    """Runs that are compared must not differ by an outage. A few refusals belong to the model."""
    attempt = supervisor.last
    if attempt and attempt.calls.failures and log.status == "error":
        calls = attempt.calls
        if not supervisor.keep_going and not calls.are_comparable:
            raise calls.error(_RERUN)
        if attempt.finished:
            for line in explained(calls.failures.values()):
                warn_once(f"{attempt.session.evaluation.label}: {line}")
            return
    cause = log.error.message if log.error else "it was interrupted"
    raise SpatialEvalsError(f"The run in {folder} did not finish: {cause[:500]}\n{_RERUN}")
