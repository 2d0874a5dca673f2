"""Any benchmark as an Inspect task."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import anyio.to_thread
from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import HeadlineMetric
from inspect_ai.model import ChatMessage, GenerateConfig
from inspect_ai.solver import Generate, Solver, TaskState, solver

from spatial_evals.evaluation import Evaluation
from spatial_evals.options import Options, take
from spatial_evals.plugins.hosts import shared
from spatial_evals.plugins.hosts.argument_quoting import refuse_cut_by_yaml
from spatial_evals.plugins.hosts.inspect.console import plain_errors
from spatial_evals.plugins.hosts.inspect.messages import messages, replace_logged_images
from spatial_evals.plugins.hosts.inspect.scoring import Session, sample_metadata, scoring_of
from spatial_evals.plugins.hosts.inspect.supervisor import Supervisor, ask, current_attempt
from spatial_evals.records import Prompt


class _InspectOptions(Options):
    # Inspect's own --log-images is on by default, and a task cannot tell whether the user asked for it.
    log_images: bool = False


class _Questions(MemoryDataset):
    """Tells us which samples --limit or --sample-id chose, before the log is begun, and orders them."""

    def __init__(
        self,
        samples: list[Sample],
        name: str | None,
        on_choice: Callable[[list[str]], None],
        shuffled: bool = False,
    ):
        super().__init__(samples, name, shuffled=shuffled)
        self._on_choice = on_choice

    def __getitem__(self, index: Any) -> Any:
        chosen = super().__getitem__(index)
        return self._announce(chosen) if isinstance(index, slice) else chosen

    def filter(self, predicate: Callable[[Sample], bool], name: str | None = None) -> MemoryDataset:
        return self._announce(super().filter(predicate, name))

    def _announce(self, chosen: Any) -> MemoryDataset:
        self._on_choice([str(sample.id) for sample in chosen])
        ordered = chosen if self.shuffled else shared.by_scene(chosen, lambda s: s.metadata["scene_id"])
        return _Questions(list(ordered), self.name, self._on_choice, self.shuffled)


def build_task(benchmark: str, options: Mapping[str, Any]) -> Task:
    with plain_errors():
        refuse_cut_by_yaml(options, sys.argv)
        own = take(_InspectOptions, options)
        evaluation = Evaluation(
            benchmark, **{k: v for k, v in options.items() if k not in type(own).model_fields}
        )
        shared.refuse_points(evaluation)
        shared.check_submission(evaluation)
        # Pictures and downloads wait until it is known which samples will be asked.
        deferred = evaluation.asking_context.sends_images or evaluation.benchmark.fetches_on_demand
        if not deferred:
            evaluation.check()
        session = Session(evaluation, {item.id: item for item in evaluation.items})
        description = shared.describe_run(evaluation)
        if not deferred:
            session.prompts = {item.id: evaluation.prompt(item) for item in evaluation.items}
        position = {item_id: index for index, item_id in enumerate(evaluation.items_by_id)}
        samples = [
            Sample(
                input=item.question.text or item.id if deferred else _input(session.prompts[item.id]),
                target=list(item.references) or "",
                id=item.id,
                metadata=sample_metadata(evaluation, position[item.id], item),
            )
            for item in evaluation.items
        ]

    def on_choice(ids: list[str]) -> None:
        session.asked = {item_id: evaluation.items_by_id[item_id] for item_id in ids}
        asked = list(session.asked.values())
        description.update(shared.describe_run(evaluation, asked))
        if deferred and asked:
            with plain_errors():
                evaluation.check(asked)

    async def cleanup(state: TaskState) -> None:
        if attempt := current_attempt():
            attempt.observe(state)  # with --no-score and another solver, nothing else has
        if deferred and not own.log_images:
            await replace_logged_images(state)

    headline = evaluation.headline or "items"
    temperature = evaluation.entry.generation.temperature
    return Task(
        dataset=_Questions(samples, evaluation.settings.split, on_choice),
        setup=_Deferred(session).solver() if deferred else None,
        solver=ask(),
        cleanup=cleanup,
        early_stopping=Supervisor(session),
        **scoring_of(session, headline),
        config=GenerateConfig(max_tokens=shared.stated_token_limit(evaluation), temperature=temperature),
        # Otherwise, with --no-fail-on-error, a failed sample would leave the denominator.
        score_on_error=True,
        version=evaluation.entry.version,
        metadata={"spatial_evals": description},
        headline_metric=HeadlineMetric(metric=headline),
    )


def _input(prompt: Prompt) -> str | list[ChatMessage]:
    return messages(prompt) if prompt.system else prompt.text


class _Deferred:
    """Builds each prompt when its turn comes, after one bulk preparation of all that are asked."""

    def __init__(self, session: Session):
        self._session = session
        self._lock = threading.Lock()
        self._prepared = False

    def _messages(self, item_id: str) -> list[ChatMessage]:
        evaluation = self._session.evaluation
        with self._lock:
            if not self._prepared:
                evaluation.prepare(list(self._session.asked.values()))
                self._prepared = True
            prompt = self._session.prompts[item_id] = evaluation.prompt(evaluation.items_by_id[item_id])
        return messages(prompt)

    def solver(self) -> Solver:
        @solver(name="present_scene")
        def present_scene() -> Solver:
            async def solve(state: TaskState, generate: Generate) -> TaskState:
                attempt = current_attempt()
                with attempt.preparing() if attempt and attempt.calls.on_trial else nullcontext():
                    state.messages = await anyio.to_thread.run_sync(self._messages, str(state.sample_id))
                return state

            return solve

        return present_scene()
