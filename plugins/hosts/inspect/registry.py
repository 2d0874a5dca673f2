"""Inspect's entry point: a task for each benchmark, their scorer, and the baseline models."""

from __future__ import annotations

from typing import Any

from inspect_ai import Task, task
from inspect_ai.model import ModelAPI, modelapi

from spatial_evals.data.catalogue import Entry
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.plugins.hosts.inspect import scoring as inspect_scoring  # noqa: F401 (registers the scorer and its metric)


def _register(entry: Entry) -> None:
    # **options, so that a misspelt one reaches us as an error; Inspect itself would only warn.
    def create(**options: Any) -> Task:
        from spatial_evals.plugins.hosts.inspect.task import build_task

        return build_task(entry.name, options)

    create.__name__, create.__doc__ = entry.name, entry.title
    globals()[entry.name] = task(name=entry.name)(create)


def register_tasks() -> None:
    """Inspect loads this module once, so call this again if the catalogue has grown since."""
    for entry in load_catalogue().benchmarks.values():
        if entry.contexts and entry.name not in globals():
            _register(entry)


register_tasks()


@modelapi(name="spatial")
def _baselines() -> type[ModelAPI]:
    from spatial_evals.plugins.hosts.inspect.models import BaselineAPI

    return BaselineAPI
