"""Running either host in this process against a loopback chat server."""

from dataclasses import dataclass
from typing import Any


@dataclass
class HostRun:
    metrics: dict  # every reported number by name, with NAME_stderr, NAME_low and NAME_high
    signature: str
    raw: Any  # lm-eval's results, or Inspect's log


def run_lm_eval(task, server, limit=None, model_args=None, run_args=None, **options):
    """``server`` is a ChatServer, or the name of a baseline such as "spatial/geometry"."""
    import lm_eval
    from lm_eval.tasks import TaskManager

    model, arguments = server, {}
    if not isinstance(server, str):
        model, arguments = (
            "local-chat-completions",
            {"model": "stub", "base_url": f"{server.url}/v1/chat/completions"},
        )
    manager = TaskManager(
        include_defaults=False, metadata={f"spatial_{key}": value for key, value in options.items()}
    )
    results = lm_eval.simple_evaluate(
        model=model,
        model_args=arguments | (model_args or {}),
        tasks=[task],
        task_manager=manager,
        limit=limit,
        torch_random_seed=None,  # seeding would import torch
        **{"apply_chat_template": not isinstance(server, str)} | (run_args or {}),
    )
    metrics = {
        key.removesuffix(",none"): value for key, value in results["results"][task].items() if "," in key
    }
    return HostRun(metrics, results["configs"][task]["metadata"]["spatial_evals"]["signature"], results)


def run_inspect(benchmark, server, limit=None, model_args=None, run_args=None, **options):
    import inspect_ai

    from spatial_evals.plugins.hosts.inspect.registry import register_tasks

    register_tasks()
    model, arguments = {"model": server}, {}
    if not isinstance(server, str):
        model, arguments = (
            {"model": "openai-api/stub/stub", "model_base_url": f"{server.url}/v1"},
            {"api_key": "none"},
        )
    (log,) = inspect_ai.eval(
        f"spatial_evals/{benchmark}",
        task_args=options,
        model_args=arguments | (model_args or {}),
        limit=limit,
        **model,
        **run_args or {},
    )
    assert log.status == "success", log.error
    metrics = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    return HostRun(metrics, log.eval.metadata["spatial_evals"]["signature"], log)


def assert_same_scores(first, second, names):
    for name in names:
        for key in (name, f"{name}_stderr", f"{name}_low", f"{name}_high"):
            one, other = first.metrics[key], second.metrics[key]
            assert one == other or (one != one and other != other), (key, one, other)


def plain_lm_eval_task(prompts=("Is ice cold?", "Is fire cold?")):
    """The config of an ordinary text task that has nothing to do with this project."""
    import datasets

    table = datasets.Dataset.from_dict({"text": list(prompts), "answer": ["yes"] * len(prompts)})
    return {
        "task": "plain",
        "custom_dataset": lambda **_: {"test": table},
        "test_split": "test",
        "doc_to_text": "text",
        "doc_to_target": "answer",
        "generation_kwargs": {"until": ["\n"], "max_gen_toks": 5},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
