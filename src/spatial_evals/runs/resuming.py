"""Going on with an unfinished run. A finished one is never reused, and no model gets another's replies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any, Literal, TypeVar

from spatial_evals.cut_prompts import cut_in
from spatial_evals.data.cache import lock
from spatial_evals.errors import OptionError, ServiceError, collecting, inform, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.failures import explained
from spatial_evals.records import Reply

State = Literal["unfinished", "finished"]
_ASKED_AGAIN = 5
_MOSTLY = 0.8


class Store(ABC):
    """Where one run's replies lie. It is the first of its numbered places that is free and unfinished."""

    path: Path
    state: State | None  # None for a new place, and for one of an earlier release

    def __init__(self, evaluation: Evaluation, stem: Path, planned: int):
        self.evaluation, self.planned = evaluation, planned
        self.kept: dict[Hashable, Reply] = {}  # by request, the replies that need no asking
        self._places = (stem.with_name(stem.name + f"-{number}" * (number > 1)) for number in count(1))
        self._lock: Any = None

    @abstractmethod
    def _open(self, place: Path) -> bool:
        """Set ``path``, ``state`` and ``kept``. False if the place holds another model's run."""

    @abstractmethod
    def mark(self, state: State) -> None:
        """Record that the run has begun, or that it has its score."""

    def claim_next(self) -> None:
        from filelock import Timeout

        for place in self._places:
            self.release()
            self._lock, self.kept, self.state = lock(place), {}, None
            try:
                self._lock.acquire(timeout=0)
            except Timeout:  # another process is at work there
                continue
            # Replies to cut prompts show only beside each other, so such a run is not continued.
            if self._open(place) and self.state != "finished" and not cut_in(self.kept):
                return

    def release(self) -> None:
        if self._lock:
            self._lock.release()


_Store = TypeVar("_Store", bound=Store)


@contextmanager
def resumed(
    stores: Sequence[_Store], ask_again: Callable[[_Store, Reply], Reply], is_sampling: bool | None
) -> Iterator[None]:
    """Holds the stores of one command's runs, with ``kept`` replies only if they are this model's.

    ``is_sampling`` is None where that is not known.
    """
    with ExitStack() as stack:
        for store in stores:
            stack.callback(store.release)
            store.claim_next()
        while (begun := [store for store in stores if store.kept]) and (
            why := _doubt(stores, ask_again, is_sampling)
        ):
            inform(f"The replies in {begun[0].path} are not used: {why}.")
            for store in begun:
                store.mark("finished")
                store.claim_next()
        for store in stores:
            store.mark("unfinished")
            with collecting(store.evaluation.notes):
                if store.kept:
                    kept = f"{len(store.kept):,} of {store.planned:,} replies"
                    warn_once(f"{kept} are taken from the unfinished run in {store.path.name}.")
        yield


def _doubt(
    stores: Sequence[_Store], ask_again: Callable[[_Store, Reply], Reply], is_sampling: bool | None
) -> str | None:
    choice = stores[0].evaluation.settings.resume
    if all(store.state is None and len(store.kept) >= store.planned for store in stores):
        return "that run is finished"
    if choice != "checked":
        return "resume is never" if choice == "never" else None
    probes, changed = _probes(stores), []
    for store, reply in probes:
        again = ask_again(store, reply)
        if again.failure and again.failure.is_mendable:
            cause = "\n".join(explained([again.failure]))
            raise ServiceError(f"{store.evaluation.label} has no score: its run cannot go on yet.\n{cause}")
        changed += [(store, again)] * (_answer(store, again) != _answer(store, reply))
    if (same := len(probes) - len(changed)) >= _MOSTLY * len(probes):
        return None
    why = f"asked {len(probes)} of them again, the model gave the same answer to {same}"
    if is_sampling is None:  # then it differs from itself too
        is_sampling = any(
            _answer(store, ask_again(store, one)) != _answer(store, one) for store, one in changed
        )
    if is_sampling:
        raise OptionError(
            f"{probes[0][0].path} holds an unfinished run, but {why}. As it samples, "
            "that does not tell whether "
            "it is the same model. If it is, set the option resume to unchecked, and otherwise to never."
        )
    return f"{why}, so it may be another"


def _probes(stores: Sequence[_Store]) -> list[tuple[_Store, Reply]]:
    """A few stored replies, from each run and with as many different answers as there are."""
    by_store = []
    for store in stores:
        by_answer = defaultdict(list)
        for reply in store.kept.values():
            by_answer[_answer(store, reply)].append((store, reply))
        by_store.append(_in_turn(list(by_answer.values())))
    return _in_turn(by_store)[:_ASKED_AGAIN]


def _in_turn(lists: Sequence[Sequence[Any]]) -> list[Any]:
    return list(filter(None, chain.from_iterable(zip_longest(*lists))))


def _answer(store: Store, reply: Reply) -> str:
    prediction = store.evaluation.predict(reply, "wrong")
    return repr(prediction.answer if prediction.ok else (prediction.status, reply.content))
