"""The hooks through which built-in and third-party plugins add to spatial-evals.

A plugin is a module named in the entry-point group ``spatial_evals``. Where a hook returns a class,
the string ``"module:Class"`` does as well, and is imported only when used.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("spatial_evals")
hookimpl = pluggy.HookimplMarker("spatial_evals")


@hookspec
def spatial_evals_catalogues() -> Iterable[Path]:
    """Catalogue files in the format of registry.yaml."""
    raise NotImplementedError


@hookspec
def spatial_evals_scene_sources() -> Mapping[str, type | str]:
    """Subclasses of SceneSource, by name."""
    raise NotImplementedError


@hookspec
def spatial_evals_controls() -> Mapping[str, type | str]:
    """Subclasses of Control, by name."""
    raise NotImplementedError


@hookspec
def spatial_evals_contexts() -> Mapping[str, type | str]:
    """Subclasses of Context, by name."""
    raise NotImplementedError


@hookspec
def spatial_evals_metrics() -> Mapping[str, type | str]:
    """Subclasses of MetricPlugin, by name."""
    raise NotImplementedError


@hookspec
def spatial_evals_baselines() -> Mapping[str, type | str]:
    """Models for ``--model spatial/NAME``: classes whose instances map a prompt's text to a reply."""
    raise NotImplementedError


@hookspec
def spatial_evals_formats() -> Mapping[str, type | str]:
    """Subclasses of Format, by name. The module of a benchmark's loader is asked too."""
    raise NotImplementedError


@hookspec
def spatial_evals_log_readers() -> Mapping[str, type | str]:
    """Subclasses of LogReader, by name."""
    raise NotImplementedError


@hookspec
def spatial_evals_commands() -> Mapping[str, tuple[Any, str] | tuple[Any, str, str]]:
    """Subcommands by name: a click command or ``"module:name"``, a summary, and any heading in ``--help``."""
    raise NotImplementedError


@hookspec
def spatial_evals_model_clients() -> Mapping[str, Any]:
    """Internal: how a host asks a named model, as a ``judge`` and for whole ``runs``."""
    raise NotImplementedError
