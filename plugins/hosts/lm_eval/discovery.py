"""Making lm-eval find our tasks and baseline models."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from spatial_evals.data.cache import cache_folder
from spatial_evals.data.catalogue import Entry
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.files.writing import write_text
from spatial_evals.signature import short_hash

SHIPPED_TASKS = Path(__file__).with_name("tasks")
_WRAPPED = "_spatial_evals_wrapped"


def task_files(entries: Iterable[Entry]) -> dict[str, str]:
    """The YAML that declares each task, by file name."""
    return {
        f"{task}.yaml": (
            f"task: {task}\n"
            "class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask\n"
            "output_type: generate_until\n"
            f"dataset_path: {entry.name}\n" + (f"dataset_name: {context}\n" if task != entry.name else "")
        )
        for entry in entries
        for task, context in entry.task_names.items()
    }


def group_files(suites: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The YAML that declares each group. It has no aggregate: a mean of CIDEr and accuracy says nothing."""
    # A member's metadata would replace that which a user's group gives to this one.
    member = "  - {{task: {}, dataset_kwargs: {{brief: true}}}}\n"
    return {
        f"{name}.yaml": f"group: {name}\ntask:\n{''.join(map(member.format, benchmarks))}"
        for name, benchmarks in suites.items()
    }


def _all_files() -> dict[str, str]:
    catalogue = load_catalogue()
    return task_files(catalogue.benchmarks.values()) | group_files(catalogue.suites)


@click.command("include-path")
def print_task_folder() -> None:
    """Print the folder to give lm-eval's --include_path where the start-up hook does not run."""
    files = _all_files()  # plugins' tasks included
    click.echo(_cached_folder(files) if _unshipped(files) else SHIPPED_TASKS)


def _unshipped(files: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in files.items() if not (SHIPPED_TASKS / name).is_file()}


def _cached_folder(files: Mapping[str, str]) -> Path:
    folder = cache_folder("lm-eval-tasks") / short_hash(files.values())
    for name, text in files.items():
        if not (folder / name).is_file():
            write_text(folder / name, text)
    return folder


def register() -> None:
    """Add the tasks and baselines to lm-eval in this process. The start-up hook does so by itself."""
    manager = import_module("lm_eval.tasks").TaskManager
    if getattr(manager.__init__, _WRAPPED, False):
        return
    original = manager.__init__
    parameters = inspect.signature(original)

    @functools.wraps(original)
    def __init__(*args: Any, **kwargs: Any) -> None:
        bound = parameters.bind(*args, **kwargs)
        try:
            bound.arguments["include_path"] = _with_our_folders(bound.arguments.get("include_path"))
        except Exception as error:  # the user's other tasks must still run
            print(f"spatial-evals could not add its tasks to lm-eval: {error!r}", file=sys.stderr)
        original(*bound.args, **bound.kwargs)

    setattr(__init__, _WRAPPED, True)
    manager.__init__ = __init__
    _register_baselines()


def _with_our_folders(include_path: Any) -> list[Any]:
    given = include_path if isinstance(include_path, list | tuple) else filter(None, [include_path])
    listed = list(given)
    unshipped = _unshipped(_all_files())
    ours = [SHIPPED_TASKS, *([_cached_folder(unshipped)] if unshipped else [])]
    taken = {Path(path).resolve() for path in listed}
    return [folder.resolve() for folder in ours if folder.resolve() not in taken] + listed


def _register_baselines() -> None:
    # lm-eval lists its own models only while its registry is empty, so they go in first.
    import_module("lm_eval.models")
    registry = import_module("lm_eval.api.registry").model_registry
    for name in extensions.component_names("baselines"):
        registry.register(f"spatial/{name}", target=f"spatial_evals.plugins.hosts.lm_eval.baseline:{name}")
