"""Running either host in this process against a loopback chat server."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

from spatial_evals.errors import SpatialEvalsError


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


def command_line(program, *arguments):
    """The status and output of `inspect` or `lm_eval`, from its real entry point but in this process."""
    import lm_eval.tasks
    from inspect_ai._cli.main import main
    from lm_eval.__main__ import cli_evaluate

    only_ours = partial(lm_eval.tasks.TaskManager, include_defaults=False)  # the rest take 15 s to list
    output, status = io.StringIO(), 0
    with (
        patch.object(sys, "argv", [program, *map(str, arguments)]),
        patch.object(sys, "excepthook"),
        patch.object(lm_eval.tasks, "TaskManager", only_ours),
        patch("lm_eval.evaluator.add_env_info"),  # it imports torch and runs pip
        patch("lm_eval.__main__.setup_logging"),
        patch.dict("os.environ", STUB_API_KEY="none"),
        redirect_stdout(output),
        redirect_stderr(output),
    ):
        try:
            (main if program == "inspect" else cli_evaluate)()
        except SystemExit as stop:
            status = stop.code or 0
        except SpatialEvalsError as error:  # as the hook that print_errors_plainly sets
            print(f"Error: {error}")
            status = 2
    return status, output.getvalue()


def inspect_command(server, folder, *arguments, task="rooms"):
    model = ["--model", "openai-api/stub/stub", "--model-base-url", server.url]
    return command_line("inspect", "eval", f"spatial_evals/{task}", *model, "--log-dir", folder, *arguments)


def lm_eval_command(server, folder, *arguments, task="rooms"):
    model = ["--model", "local-chat-completions", "--model_args", f"model=stub,base_url={server.url}"]
    logs = ["--log_samples", "--output_path", folder, "--seed", "0,1234,None,1234"]
    return command_line("lm_eval", "--tasks", task, *model, "--apply_chat_template", *logs, *arguments)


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
