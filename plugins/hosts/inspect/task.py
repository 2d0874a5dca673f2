"""Any benchmark as an Inspect task."""

from __future__ import annotations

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
from spatial_evals.plugins.hosts import asking
from spatial_evals.plugins.hosts.inspect.agent import explore
from spatial_evals.plugins.hosts.inspect.console import command_line, plain_errors
from spatial_evals.plugins.hosts.inspect.messages import messages, replace_logged_images
from spatial_evals.plugins.hosts.inspect.scoring import sample_metadata, scoring_of
from spatial_evals.plugins.hosts.inspect.supervisor import Attempt, Supervisor, ask, running
from spatial_evals.records import Prompt
from spatial_evals.runs.launch import refuse_likelihood
from spatial_evals.runs.log import describe_run
from spatial_evals.runs.request import camera_for


class _InspectOptions(Options):
    # Inspect's own --log-images is on by default, and a task cannot tell whether the user asked for it.
    log_images: bool = False


class _ByScene(MemoryDataset):
    """Puts each scene's questions together, after --limit or --sample-id has chosen in the split's order."""

    def __getitem__(self, index: Any) -> Any:
        chosen = super().__getitem__(index)
        return self._ordered(chosen) if isinstance(index, slice) else chosen

    def filter(self, predicate: Callable[[Sample], bool], name: str | None = None) -> MemoryDataset:
        return self._ordered(super().filter(predicate, name))

    def _ordered(self, chosen: Any) -> MemoryDataset:
        ordered = chosen if self.shuffled else asking.by_scene(chosen, lambda s: s.metadata["scene_id"])
        return _ByScene(list(ordered), self.name, shuffled=self.shuffled)


def build_task(benchmark: str, options: Mapping[str, Any]) -> Task:
    with plain_errors():
        if context := command_line():
            asking.refuse_cut_by_yaml(options, context.params.get("t") or ())
        own = take(_InspectOptions, options)
        evaluation = asking.hosted_evaluation(
            benchmark, {k: v for k, v in options.items() if k not in type(own).model_fields}
        )
        refuse_likelihood(evaluation)
        if not (deferred := _is_deferred(evaluation)):
            evaluation.check_prompts(evaluation.items)
        for scorer in evaluation.scorers:
            scorer.check()
        prompts = {} if deferred else {item.id: evaluation.prompt(item) for item in evaluation.items}
        supervisor, description = Supervisor(evaluation, prompts), describe_run(evaluation)
        headline = evaluation.headline or "items"
        scoring = scoring_of(supervisor, headline)
    position = {item_id: index for index, item_id in enumerate(evaluation.items_by_id)}
    samples = [
        Sample(
            input=item.question.text or item.id if deferred else _input(prompts[item.id]),
            target=list(item.references) or "",
            id=item.id,
            metadata=sample_metadata(evaluation, position[item.id], item),
        )
        for item in evaluation.items
    ]

    async def cleanup(state: TaskState) -> None:
        attempt = supervisor.attempt
        if attempt and attempt.scheduled.get((str(state.sample_id), state.epoch)):
            attempt.observe(state)  # with --no-score and another solver, nothing else has
        if deferred and not own.log_images:
            await replace_logged_images(state)

    temperature = evaluation.entry.generation.temperature
    return Task(
        dataset=_ByScene(samples, evaluation.settings.split),
        setup=_present_scene() if deferred else None,
        solver=explore() if evaluation.asking_context.explores else ask(),
        cleanup=cleanup,
        early_stopping=supervisor,
        **scoring,
        config=GenerateConfig(max_tokens=asking.stated_token_limit(evaluation), temperature=temperature),
        # Otherwise, with --no-fail-on-error, a failed sample would leave the denominator.
        score_on_error=True,
        version=evaluation.entry.version,
        metadata={"spatial_evals": description},
        headline_metric=HeadlineMetric(metric=headline),
    )


def _input(prompt: Prompt) -> str | list[ChatMessage]:
    return messages(prompt) if prompt.system else prompt.text


@solver(name="present_scene")
def _present_scene() -> Solver:
    """Builds each prompt when its turn comes, after one bulk preparation."""
    lock = threading.Lock()

    def built(attempt: Attempt, item_id: str, epoch: int) -> list[ChatMessage]:
        evaluation = attempt.supervisor.evaluation
        item = evaluation.items_by_id[item_id]
        with lock:
            if not attempt.is_prepared:
                evaluation.prepare(attempt.asked)
                attempt.is_prepared = True
            prompt = attempt.supervisor.prompts[item_id] = evaluation.prompt(item)
            if camera := camera_for(evaluation, item):
                attempt.cameras[item_id, epoch] = camera
        return messages(prompt)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        attempt = running()
        with attempt.preparing() if attempt.calls.on_trial else nullcontext():
            state.messages = await anyio.to_thread.run_sync(built, attempt, str(state.sample_id), state.epoch)
        return state

    return solve


def _is_deferred(evaluation: Evaluation) -> bool:
    """Pictures and downloads wait until it is known which samples will be asked."""
    return evaluation.asking_context.sends_images or evaluation.benchmark.fetches_on_demand
