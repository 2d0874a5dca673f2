"""Any Python function as a model."""

from __future__ import annotations

import inspect
import json
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import CodeType
from typing import Any

from spatial_evals.controls import opaque_id
from spatial_evals.errors import OptionError, SpatialEvalsError, examples, own_warnings, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import require_writable, write_json
from spatial_evals.progress import progress as progress_bar
from spatial_evals.records import Item, Reply
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.journal import Journal
from spatial_evals.runs.request import Request, request_for
from spatial_evals.signature import file_hash, short_hash

# A Python model that is named on the command line, as FILE.py:NAME.


@dataclass(frozen=True)
class ModelFile:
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


# Any Python function as a model.

Model = Callable[[Any], Any]
_FAILURES_THAT_STOP = 5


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

    ``model`` takes a ``Request`` and returns text, or a value such as a box or a ranked list. With
    ``batch_size`` it takes a list of at most that many, and returns as many replies. ``limit`` asks only
    the first so many items. ``options`` are the evaluation's, such as ``context``, ``split`` and ``seed``.

    An item on which the model raises, or returns None, is counted as failed and is wrong. If the first
    five all fail, the model's own error is raised, unless the option ``keep_going`` is set.

    With ``log_dir``, each reply is written there as it comes, and the same call later asks only what is
    left or failed. Models are told apart by ``name``, by default the function's: give new weights a new
    name or folder.
    """
    for what, count in {"batch_size": batch_size, "limit": limit}.items():
        if count is not None and (type(count) is not int or count < 1):
            raise OptionError(f"{what} must be a whole number of 1 or more, not {count!r}.")
    evaluation = Evaluation(benchmark, **options)
    if submission := None if evaluation.has_answers else evaluation.settings.submission:
        require_writable(submission)
    run = ask(evaluation, evaluation.items[:limit], model, batch_size, log_dir, name, progress)
    report = evaluation.score(run)
    warn_once(*report.warnings)
    if submission:
        write_json(submission, evaluation.submission(report))
    elif not evaluation.has_answers:
        warn_once(
            f"{evaluation.label} has no public answers. `submission=PATH` writes the file for its server."
        )
    return report


def ask(
    evaluation: Evaluation,
    items: Sequence[Item],
    model: Model,
    batch_size: int | None = None,
    log_dir: Path | str | None = None,
    name: str | None = None,
    progress: bool = True,
) -> Run:
    """The model's replies to these items. The arguments are those of ``evaluate``."""
    if not callable(model) or inspect.iscoroutinefunction(model) or inspect.isclass(model):
        raise OptionError(
            f"The model must be a plain function, or an object, that takes a Request. Found: {model!r:.80}."
        )
    name = _name_of(model) if name in (None, "") else str(name)
    evaluation.check(items)
    journal = Journal(log_dir, evaluation, name) if log_dir is not None else None
    evaluation.prepare(items)
    earlier = _earlier_replies(journal, evaluation, items) if journal else {}
    replies = {item_id: reply for item_id, reply in earlier.items() if reply.content is not None}
    if journal and replies:
        warn_once(f"{len(replies):,} of {len(items):,} replies of {name} are taken from {journal.path}.")
    left = [item for item in items if item.id not in replies]
    caller = _Caller(model, batch_size is not None, evaluation.settings.opaque_ids)
    # An item that failed in an earlier call may fail again without showing that the model is broken.
    excused = set(earlier) if replies else set()
    with progress_bar(f"{evaluation.entry.name}: {name}", len(left), quiet=not progress) as advance:
        for start in range(0, len(left), batch_size or 1):
            batch = [request_for(evaluation, item) for item in left[start : start + (batch_size or 1)]]
            # Before the call, as a model may change its cloud in place.
            digests = {request.id: journal.digest(request) for request in batch} if journal else {}
            for answered in caller.replies(batch):
                if journal:
                    journal.add(answered, digests)
                replies |= {reply.id: reply for reply in answered}
                advance(len(answered))
                if not evaluation.settings.keep_going:
                    caller.stop_if_broken(min(_FAILURES_THAT_STOP, len(items)), excused)
    notes = [caller.note()] if caller.failed else []
    asked = [item.id for item in items]
    return Run(evaluation.options, asked, list(replies.values()), name, notes=notes, malformed="wrong")


def _earlier_replies(journal: Journal, evaluation: Evaluation, items: Sequence[Item]) -> dict[str, Reply]:
    """By id, the stored replies to the very requests that these items make now."""
    stored = journal.read()
    ids = {reply.id for reply in stored.values()}
    known = [item for item in items if item.id in ids]
    found = {item.id: stored.get(journal.digest(request_for(evaluation, item))) for item in known}
    if changed := [item_id for item_id, reply in found.items() if reply is None]:
        warn_once(
            f"The requests {examples(changed)} differ from those in {journal.path}, and are asked again."
        )
    return {item_id: reply for item_id, reply in found.items() if reply}


@dataclass
class _Caller:
    model: Model
    takes_lists: bool
    hides_ids: bool
    failed: list[str] = field(default_factory=list)
    first_error: Exception | None = None
    has_replied: bool = False

    def replies(self, batch: Sequence[Request]) -> Iterator[list[Reply]]:
        """The replies of each call. A batch that fails is asked item by item, so that one costs no other."""
        try:
            contents = self._contents(batch)
        except _Misuse:
            raise
        except Exception as error:
            if len(batch) == 1:
                self.first_error = self.first_error or error
            contents = None
        if contents is None and len(batch) > 1:
            for request in batch:
                yield from self.replies([request])
            return
        replies = [
            Reply(request.id, content) for request, content in zip(batch, contents or [None], strict=True)
        ]
        self.failed += [reply.id for reply in replies if reply.content is None]
        self.has_replied |= any(reply.content is not None for reply in replies)
        yield replies

    def _contents(self, batch: Sequence[Request]) -> list[Any]:
        if self.hides_ids:
            batch = list(map(_with_opaque_id, batch))
        returned = self.model(list(batch)) if self.takes_lists else [self.model(batch[0])]
        if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
            raise _Misuse(f"With batch_size the model must return a list, not {type(returned).__name__}.")
        # Through JSON, so that a reply is the same when it is resumed, and keeps no tensor alive.
        contents = json.loads(json.dumps(list(returned), default=_as_json))
        if len(contents) != len(batch):
            raise _Misuse(f"The model returned {len(contents)} replies to {len(batch)} requests.")
        return contents

    def stop_if_broken(self, most: int, excused: set[str]) -> None:
        if not self.has_replied and sum(item_id not in excused for item_id in self.failed) >= most:
            raise self.first_error or SpatialEvalsError(
                f"The model returned None for each of the first {most} items. It must return its reply."
            )

    def note(self) -> str:
        error = self.first_error
        cause = f"It first raised {type(error).__name__}: {error!s:.300}" if error else "It returned None."
        return f"The model failed on {examples(self.failed)}. {cause}"


def _with_opaque_id(request: Request) -> Request:
    hidden = opaque_id(request.id)
    return replace(request, id=hidden, question=replace(request.question, id=hidden))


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
