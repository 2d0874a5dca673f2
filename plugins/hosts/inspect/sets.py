"""Running evaluations as Inspect eval sets."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from inspect_ai import eval_set
from inspect_ai.model import get_model

from spatial_evals.asking.launch import Launch
from spatial_evals.errors import OptionError, SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.hosts.inspect import registry

_ATTEMPTS = 4
_FIRST_WAIT_SECONDS = 2


def run_set(evaluations: Sequence[Evaluation], launch: Launch) -> list[Path]:
    registry.register_tasks()
    # Standard output belongs to the command's own result.
    with redirect_stdout(sys.stderr):
        return [_run(evaluation, launch) for evaluation in evaluations]


def _run(evaluation: Evaluation, launch: Launch) -> Path:
    try:
        model = get_model(launch.model, base_url=launch.base_url, **launch.model_args)
    except Exception as error:  # whatever its providers raise
        raise OptionError(
            f"Inspect cannot use the model {launch.model}: {getattr(error, 'message', error)}"
        ) from None
    given = {
        "temperature": launch.temperature,
        "max_tokens": launch.max_tokens,
        "max_connections": launch.max_connections,
    }
    folder = launch.folder(evaluation)
    finished, logs = eval_set(
        getattr(registry, evaluation.entry.name)(**evaluation.options),
        str(folder),
        model=model,
        limit=launch.limit,
        epochs=launch.epochs,
        retry_attempts=_ATTEMPTS,
        retry_wait=_FIRST_WAIT_SECONDS,
        display="rich" if sys.stderr.isatty() else "none",
        **{name: value for name, value in given.items() if value is not None},  # type: ignore[arg-type]
    )
    if not finished:
        cause = next((log.error.message for log in logs if log.error), "it was interrupted")
        raise SpatialEvalsError(
            f"The run in {folder} did not finish: {cause[:500]}\nRun the command again to resume."
        )
    return Path(logs[0].location.removeprefix("file://"))
