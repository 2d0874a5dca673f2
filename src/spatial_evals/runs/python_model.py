"""Any Python function as a model."""

from __future__ import annotations

import inspect
import json
import re
import shutil
import sys
import time
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from itertools import starmap
from operator import attrgetter
from pathlib import Path
from types import CodeType
from typing import Any

from spatial_evals.data.cache import cache_folder
from spatial_evals.errors import OptionError, ServiceError, SpatialEvalsError, inform, own_warnings
from spatial_evals.evaluation import Evaluation
from spatial_evals.failures import failure
from spatial_evals.files.writing import require_writable, write_json
from spatial_evals.identity import Identity
from spatial_evals.progress import progress as progress_bar
from spatial_evals.records import Failure, Item, Reply
from spatial_evals.report import Report
from spatial_evals.runs.calls import Calls
from spatial_evals.runs.journal import Digests, Journal
from spatial_evals.runs.launch import refuse_likelihood
from spatial_evals.runs.log import describe_run
from spatial_evals.runs.request import Request, after_walk, request_for
from spatial_evals.runs.responses import failed, given_reply, of_exception, pictured, timed
from spatial_evals.runs.resuming import resumed
from spatial_evals.scene.walking.camera import Halt, OutOfStepsError
from spatial_evals.signature import file_hash, short_hash
from spatial_evals.usage import usage_line

Model = Callable[[Any], Any]


@dataclass(frozen=True)
class ModelFile:
    """A Python model that is named on the command line, as FILE.py:NAME."""

    path: Path
    attribute: str

    @classmethod
    def named(cls, model: str) -> ModelFile | None:
        """None for a host's model, such as ``ollama/llama3:8b``."""
        file, _, attribute = model.rpartition(":")
        if model.endswith((".py", ".py:")):
            raise OptionError(f"Name the function too, as in {model.rstrip(':')}:model.")
        if not file.endswith(".py"):
            return None
        if not (path := Path(file).expanduser()).is_file():
            raise OptionError(f"There is no file {path}. Give a Python model as FILE.py:NAME.")
        return cls(path.resolve(), attribute)

    @property
    def name(self) -> str:
        """With the file's hash, so that an edited model does not resume from the old one's replies."""
        return f"{self.path.name}:{self.attribute}@{file_hash(self.path)[:8]}"

    def load(self) -> Any:
        """Runs the file, which may import its neighbours as a script would."""
        spec = spec_from_file_location(f"spatial_evals_model_{file_hash(self.path)[:8]}", self.path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        if str(self.path.parent) not in sys.path:
            sys.path.insert(0, str(self.path.parent))
        try:
            # Not through the loader, whose bytecode cache can miss an edit within the same second.
            exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            raise self.blame(error) from error
        try:
            return attrgetter(self.attribute)(module)
        except AttributeError:
            own = [
                name for name, value in vars(module).items() if getattr(value, "__module__", "") == spec.name
            ]
            raise OptionError(
                f"{self.path} has no {self.attribute!r}. It defines: {', '.join(own) or 'no function'}."
            ) from None

    def blame(self, error: Exception) -> SpatialEvalsError:
        """The model's own error as a message, with the last line of the file that it passed through."""
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.path)]
        place = f"{self.path}, line {lines[-1]}" if lines else self.path
        return SpatialEvalsError(f"{place} raised {type(error).__name__}: {error!s:.500}")


@own_warnings()
def evaluate(
    benchmark: str,
    model: Model,
    *,
    batch_size: int | None = None,
    limit: int | None = None,
    log_dir: Path | str | None = None,
    name: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Ask a Python function a benchmark's questions, and score its replies.

    ``model`` takes a ``Request`` and returns text, a value such as a box or a ranked list, a ``Reply``, or a
    service's response. With ``batch_size`` it takes a list of at most that many, and returns as many
    replies. ``limit`` asks only the first so many items. ``options`` are the evaluation's, such as
    ``context``, ``split`` and ``seed``.

    If the model raises on an item, there is no score, unless the option ``keep_going`` counts that as wrong.
    With ``log_dir``, the same call then asks only what is left, and a few items again to check that the
    model is the same. A finished run is never reused. ``name`` is the model's name in results.
    """
    require_counts(batch_size=batch_size, limit=limit)
    evaluation = Evaluation(benchmark, **options)
    if submission := None if evaluation.has_answers else evaluation.settings.submission:
        require_writable(submission)
    asker = PythonModel(model, batch_size, log_dir, name, progress)
    with asker.asking([(evaluation, evaluation.items[:limit])]) as (job,):
        report = job.score()
    inform(*report.warnings)
    if progress and sys.stderr.isatty() and (used := usage_line(report.usage)):
        print(used, file=sys.stderr)
    if submission:
        write_json(submission, evaluation.submission(report))
    elif not evaluation.has_answers:
        inform(f"{evaluation.label} has no public answers. `submission=PATH` writes the file for its server.")
    return report


def require_counts(**counts: Any) -> None:
    for what, count in counts.items():
        if count is not None and (type(count) is not int or count < 1):
            raise OptionError(f"{what} must be a whole number of 1 or more, not {count!r}.")


@dataclass(frozen=True)
class PythonModel:
    """A function, with the arguments of ``evaluate`` that say how to ask it."""

    function: Model | ModelFile
    batch_size: int | None = None
    log_dir: Path | str | None = None
    name: str | None = None
    progress: bool = True

    @contextmanager
    def asking(self, runs: Sequence[tuple[Evaluation, Sequence[Item]]]) -> Iterator[list[Job]]:
        """A job for each run. They finish together, once each has its score."""
        for evaluation, items in runs:
            refuse_likelihood(evaluation)
            evaluation.check(items)
        file = self.function if isinstance(self.function, ModelFile) else None
        function: Any = file.load() if file else self.function
        if not callable(function) or inspect.iscoroutinefunction(function) or inspect.isclass(function):
            raise OptionError(
                "The model must be a plain function, or an object, that takes a Request. Found: "
                f"{function!r:.80}."
            )
        identity = Identity(file.name if file else _name_of(function)).called(self.name)
        # Without a folder of the user's, replies are still kept until they have their score.
        folder = Path(self.log_dir or cache_folder("replies") / uuid.uuid4().hex[:12]).expanduser()
        jobs = [Job(self, function, identity, folder, *run) for run in runs]
        is_scored = False
        try:
            with resumed(jobs, Job.ask_again, None):
                yield jobs
                for job in jobs if all(job.is_done for job in jobs) else ():
                    job.mark("finished")
            is_scored = True
        finally:
            if not self.log_dir and (is_scored or not any(job.calls.answered for job in jobs)):
                shutil.rmtree(folder, ignore_errors=True)
            elif not self.log_dir:
                inform(
                    f"The replies so far are kept. To ask only what is left, give log_dir={str(folder)!r}."
                )


class Job(Journal):
    """One run of a Python model."""

    def __init__(
        self,
        model: PythonModel,
        function: Model,
        identity: Identity,
        folder: Path,
        evaluation: Evaluation,
        items: Sequence[Item],
    ):
        self._model, self._function, self._identity = model, function, identity
        self._items = {item.id: item for item in items}
        self._digests = Digests()
        self.calls = Calls(evaluation, len(items))
        self.is_done = False
        self.first_error: Exception | None = None
        description = describe_run(evaluation, items, identity=identity)
        super().__init__(folder, evaluation, identity.name, description, len(items), self._digests_now)

    def _digests_now(self, item_id: str) -> list[str]:
        return [self._digest(item_id, self._request(item_id))] if item_id in self._items else []

    def _request(self, item_id: str) -> Request:
        return request_for(self.evaluation, self._items[item_id])

    def _digest(self, item_id: str, request: Request) -> str:
        return self._digests(item_id, request.prompt, request.points)

    def ask_again(self, reply: Reply) -> Reply:
        return next(self._replies({reply.id: self._request(reply.id)}))

    def score(self) -> Report:
        """Ask what is left. If no call was answered, the error is the model's own."""
        evaluation, calls, size = self.evaluation, self.calls, self._model.batch_size or 1
        replies = {reply.id: reply for reply in self.kept.values()}
        left = [item_id for item_id in self._items if item_id not in replies]
        calls.answered = len(replies)
        evaluation.prepare([self._items[item_id] for item_id in left])
        title = f"{evaluation.entry.name}: {self._identity.name}"
        with progress_bar(title, len(left), quiet=not self._model.progress) as advance:
            for digest, reply in self._answers([left[at : at + size] for at in range(0, len(left), size)]):
                self.add(digest, reply)
                replies[reply.id] = reply
                if isinstance(reply.content, list | dict):  # one that needs an option stops the run now
                    evaluation.predict(reply, "wrong")
                calls.record(reply.id, reply)
                advance(1)
                if calls.stopped:
                    break
        try:
            calls.check(f"Call it again with log_dir={str(self.path.parent)!r} to ask only what is left.")
        except ServiceError as error:
            if self.first_error and not calls.answered:
                raise self.first_error from None
            raise error from self.first_error
        run = evaluation.run(replies.values(), partial=True, malformed="wrong")
        report = evaluation.score(replace(run, model=self._identity.name, identity=self._identity))
        self.is_done = True
        return report

    def _answers(self, batches: Iterable[Sequence[str]]) -> Iterator[tuple[str, Reply]]:
        for ids in batches:
            batch = {item_id: self._request(item_id) for item_id in ids}
            digests = list(starmap(self._digest, batch.items()))  # now, as a model may change its cloud
            yield from zip(digests, self._replies(batch), strict=True)

    def _replies(self, batch: Mapping[str, Request]) -> Iterator[Reply]:
        """To requests by their items' own ids. A batch that fails is asked item by item."""
        shown, start = list(batch.values()), time.perf_counter()
        try:
            returned = self._returned(shown)
            if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
                raise _Misuse(f"With batch_size the model must return a list, not {type(returned).__name__}.")
            if len(returned := list(returned)) != len(batch):
                raise _Misuse(f"The model returned {len(returned)} replies to {len(batch)} requests.")
        except _Misuse:
            raise
        except Exception as error:
            if len(batch) > 1:
                yield from (reply for key in batch for reply in self._replies({key: self._request(key)}))
            else:
                self.first_error = self.first_error or error
                yield failed(next(iter(batch)), _failure_of(error))
            return
        seconds = (time.perf_counter() - start) / len(batch)
        for item_id, value in zip(batch, returned, strict=True):
            reply = pictured(_reply_of(item_id, value), len(batch[item_id].prompt.images))
            reply = reply.after(camera.record) if (camera := batch[item_id].camera) else reply
            yield reply if reply.usage and reply.usage.seconds is not None else timed(reply, seconds)

    def _returned(self, shown: list[Request], is_last: bool = False) -> Any:
        """A model that moves on after its last step is asked once for its answer, and then has none."""
        try:
            returned = self._function(shown) if self._model.batch_size else [self._function(shown[0])]
            return list(returned) if isinstance(returned, Iterator) else returned
        except (OutOfStepsError, Halt):
            if len(shown) > 1:
                raise OutOfStepsError from None
            return [""] if is_last else self._returned([after_walk(shown[0])], True)


def _failure_of(error: Exception) -> Failure:
    """A service's refusal is one here too, if the function lets its client's error through."""
    found = of_exception(error)
    is_refusal = found.kind == "refusal" and found.words.startswith("HTTP")
    return found if is_refusal else failure("model", f"{type(error).__name__}: {error}")


def _reply_of(item_id: str, value: Any) -> Reply:
    reply = given_reply(item_id, value.model_dump() if hasattr(value, "model_dump") else value)
    try:  # through JSON, so that a reply is the same when it is resumed, and keeps no tensor alive
        reply = replace(reply, content=json.loads(json.dumps(reply.content, default=_as_json)))
    except (TypeError, ValueError, RecursionError) as error:
        return failed(item_id, failure("empty", str(error)))
    is_unexplained = reply.content is None and not reply.failure
    return failed(item_id, failure("empty", "The model returned None")) if is_unexplained else reply


class _Misuse(SpatialEvalsError):
    """A fault of the model's function that no other item would be spared."""


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):  # a NumPy or torch value
        return value.tolist()
    raise TypeError(
        f"The model returned {type(value).__name__}. A reply is text, a number, a list or a dict."
    )


def _name_of(model: Any) -> str:
    """The same in every process. Functions without a name of their own get a hash of what they are."""
    if isinstance(model, partial):
        return f"{_name_of(model.func)}-{short_hash(map(_described, (*model.args, *model.keywords.items())))}"
    if getattr(model, "__name__", "") == "<lambda>":
        return f"lambda-{short_hash(map(_described, (model.__code__, model.__defaults__)))}"
    return str(getattr(model, "__qualname__", type(model).__name__)).rpartition("<locals>.")[2]


def _described(value: Any) -> str:
    if isinstance(value, CodeType):
        return _described((value.co_code, value.co_consts, value.co_names, value.co_freevars))
    if isinstance(value, tuple):
        return repr(list(map(_described, value)))
    if isinstance(value, Set):
        return repr(sorted(map(_described, value)))
    return _name_of(value) if inspect.isfunction(value) else re.sub(r" at 0x\w+", "", repr(value))
