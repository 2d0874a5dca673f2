"""Finds the plugins and collects what their hooks supply. A broken plugin is named and skipped."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar

import pluggy

from spatial_evals.errors import OptionError, SpatialEvalsError, inform
from spatial_evals.extend import hookspecs

Kind = Literal[
    "scene_sources",
    "controls",
    "contexts",
    "metrics",
    "baselines",
    "formats",
    "log_readers",
    "commands",
    "model_clients",
]
_Supply = TypeVar("_Supply")


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("spatial_evals")
    manager.add_hookspecs(hookspecs)
    manager.register(import_module("spatial_evals.plugins.builtin"), name="spatial_evals")
    for entry_point in sorted(entry_points(group="spatial_evals"), key=lambda point: point.name):
        name = f"{entry_point.name} ({entry_point.value})"
        try:
            manager.register(entry_point.load(), name=name)
            manager.check_pending()
        except (Exception, SystemExit) as error:
            if manager.has_plugin(name):
                manager.unregister(name=name)
            inform(f"Plugin {name} is skipped: {type(error).__name__}: {error}")
    return manager


def _supplies(hook: str, convert: Callable[[Any], _Supply]) -> Iterator[tuple[str, _Supply]]:
    # One plugin at a time, built-ins first: pluggy's own call would let one failure stop them all.
    for implementation in getattr(_manager().hook, f"spatial_evals_{hook}").get_hookimpls():
        try:
            supply = convert(implementation.function() or ())
        except Exception as error:
            inform(
                f"The {hook} of plugin {implementation.plugin_name} are skipped: "
                f"{type(error).__name__}: {error}"
            )
        else:
            yield implementation.plugin_name, supply


def catalogue_files() -> list[tuple[str, Path]]:
    """Each catalogue file, after the name of the plugin that supplies it."""
    supplies = _supplies("catalogues", lambda paths: [Path(path) for path in paths])
    return [(plugin, path) for plugin, paths in supplies for path in paths]


@cache
def _components(kind: Kind) -> dict[str, tuple[str, Any]]:
    found: dict[str, tuple[str, Any]] = {}
    for plugin, supply in _supplies(kind, dict):
        for name, target in supply.items():
            if name in found:
                inform(f"Plugin {plugin}: {name!r} is skipped, as {found[name][0]} already has that name.")
            else:
                found[name] = (plugin, target)
    return found


def component_names(kind: Kind) -> list[str]:
    return list(_components(kind))


def supplied(kind: Kind) -> dict[str, Any]:
    """What the plugins gave under each name, with nothing imported."""
    return {name: target for name, (_, target) in _components(kind).items()}


def component(kind: Kind, name: str) -> Any:
    """The class that a plugin registered under this name."""
    found = _components(kind)
    if name not in found:
        raise OptionError(f"{name!r} is not among the {kind.replace('_', ' ')}: {', '.join(found)}.")
    plugin, target = found[name]
    return load_object(target, f"{name!r} of plugin {plugin}") if isinstance(target, str) else target


def working(kind: Kind, names: Iterable[str] | None = None) -> dict[str, Any]:
    """Those of the named classes, or of all, that load. Each other one is named in a warning."""
    classes = {}
    for name in _components(kind) if names is None else names:
        try:
            classes[name] = component(kind, name)
        except SpatialEvalsError as error:
            inform(f"{error} (skipped)")
    return classes


def baseline(name: str, arguments: Mapping[str, Any]) -> Callable[[str], str]:
    """The model ``spatial/NAME``, as a function from a prompt's text to a reply."""
    model = component("baselines", name)
    try:
        inspect.signature(model).bind(**arguments)
    except TypeError as error:
        valid = ", ".join(inspect.signature(model).parameters) or "none"
        raise OptionError(f"spatial/{name}: {error}. Its arguments: {valid}.") from None
    return model(**arguments)


def load_object(target: str, description: str) -> Any:
    try:
        return resolve_name(target)
    except Exception as error:
        raise SpatialEvalsError(
            f"Cannot load {description} from {target}: {type(error).__name__}: {error}"
        ) from error
