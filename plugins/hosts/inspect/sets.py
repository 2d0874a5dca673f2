"""Running evaluations as Inspect eval sets, which resume from their logs."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import inspect_ai
from inspect_ai.log import EvalLog
from inspect_ai.model import Model, get_model

from spatial_evals.cut_prompts import cut_in
from spatial_evals.errors import InputError, OptionError, SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import write_text
from spatial_evals.identity import Identity
from spatial_evals.options import Shapes
from spatial_evals.plugins.hosts.inspect import registry
from spatial_evals.plugins.hosts.inspect.logs import InspectLogs
from spatial_evals.plugins.hosts.inspect.models import address_of, plain_message
from spatial_evals.plugins.hosts.inspect.supervisor import Supervisor
from spatial_evals.records import Reply
from spatial_evals.runs.launch import Launch
from spatial_evals.runs.resuming import State, Store, resumed

_RETRIES = 4  # of one call, which takes about a minute. Inspect's default is to retry for ever
_RERUN = "Run the command again to ask what is left."
_STATE = ".spatial-evals-state"


def run_set(evaluations: Sequence[Evaluation], launch: Launch) -> list[Path]:
    registry.register_tasks()
    folders = [_Folder(evaluation, launch) for evaluation in evaluations]
    is_sampling = bool(launch.temperature or any(one.entry.generation.temperature for one in evaluations))
    # Standard output belongs to the command's own result.
    with redirect_stdout(sys.stderr), resumed(folders, _Folder.ask_again, is_sampling):
        logs = [folder.run() for folder in folders]
        for folder in folders:
            folder.mark("finished")
    return logs


class _Folder(Store):
    """One run's eval set."""

    def __init__(self, evaluation: Evaluation, launch: Launch):
        super().__init__(evaluation, launch.folder(evaluation), launch.requests(evaluation))
        self._launch = launch

    def _open(self, place: Path) -> bool:
        self.path, marker = place, place / _STATE
        if marker.exists():
            self.state = "finished" if marker.read_bytes() == b"finished" else "unfinished"
        for path in sorted(place.glob("*.eval"))[-1:] if self.state != "finished" else ():
            try:
                (log,) = InspectLogs().read_file(path)
                here = Identity.served("inspect", "", {}, address_of(self._model()))
                if log.identity.address != here.address:
                    return False
                replies = {(r.id, epoch): r for epoch, some in enumerate(log.epochs) for r in some}
            except InputError:  # it ended before any sample did
                continue
            if cut_in(replies):  # Inspect's retry would keep them
                return False
            self.kept = {call: reply for call, reply in replies.items() if not reply.failure}
        return True

    def mark(self, state: State) -> None:
        write_text(self.path / _STATE, state)

    def ask_again(self, reply: Reply) -> Reply:
        evaluation = self.evaluation
        options = {
            n: v for n, v in evaluation.options.items() if evaluation.shapes(n) is not Shapes.SELECTION
        }
        task = getattr(registry, evaluation.entry.name)(
            **options | {"subset": [reply.id], "keep_going": True}
        )
        with TemporaryDirectory() as folder:
            settings: dict[str, Any] = {**self._settings(), "display": "none"}
            (log,) = inspect_ai.eval(task, log_dir=folder, score=False, **settings)
            return InspectLogs().read_file(_path(log))[0].epochs[0][0]

    def run(self) -> Path:
        launch = self._launch
        task = getattr(registry, self.evaluation.entry.name)(**launch.task_options(self.evaluation))
        supervisor: Supervisor = task.early_stopping
        supervisor.evaluation, supervisor.quiet, supervisor.rerun = self.evaluation, True, _RERUN
        supervisor.afresh = None  # such a folder is not resumed
        finished, (log,) = inspect_ai.eval_set(
            task,
            str(self.path),
            limit=launch.limit,
            epochs=launch.epochs,
            retry_attempts=0,
            retry_immediate=False,  # or Inspect warns that there is nothing to retry
            **self._settings(),
        )
        attempt = supervisor.last
        if attempt and attempt.closing.error:
            raise attempt.closing.error
        if not finished and not (attempt and attempt.table):  # with a table, only calls failed
            cause = log.error.message if log.error else "it was interrupted"
            raise SpatialEvalsError(f"The run in {self.path} did not finish: {cause[:500]}\n{_RERUN}")
        return _path(log)

    def _settings(self) -> dict[str, Any]:
        launch = self._launch
        given = {name: getattr(launch, name) for name in ("temperature", "max_tokens", "max_connections")}
        display = "rich" if sys.stderr.isatty() else "none"
        fixed = {"model": self._model(), "max_retries": _RETRIES, "display": display}
        return fixed | {name: value for name, value in given.items() if value is not None}

    def _model(self) -> Model:
        launch = self._launch
        try:
            return get_model(launch.model, base_url=launch.base_url, **launch.model_args)
        except Exception as error:  # whatever its providers raise
            raise OptionError(
                f"Inspect cannot use the model {launch.model}: {plain_message(error)}"
            ) from None


def _path(log: EvalLog) -> Path:
    return Path(log.location.removeprefix("file://"))
