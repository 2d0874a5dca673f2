"""The whole catalogue: the built-in file, plugins' files and the user's fragments, merged."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from spatial_evals.data.catalogue import Catalogue, Entry, Extension, read_catalogue
from spatial_evals.errors import SpatialEvalsError, inform
from spatial_evals.extend import extensions

FRAGMENTS_VARIABLE = "SPATIAL_EVALS_CATALOGUE"


def load_catalogue() -> Catalogue:
    """Every benchmark: the built-in ones, then plugins', then the user's fragments."""
    return _merged(os.environ.get(FRAGMENTS_VARIABLE, ""))


@cache
def _merged(fragments: str) -> Catalogue:
    own = [(FRAGMENTS_VARIABLE, Path(path).resolve()) for path in fragments.split(os.pathsep) if path]
    merged = Catalogue()
    additions: list[tuple[str, str, Extension]] = []
    for supplier, path in extensions.catalogue_files() + own:
        try:
            part = read_catalogue(path)
        except SpatialEvalsError as error:
            if supplier == "spatial_evals":
                raise
            inform(f"A catalogue from {supplier} is skipped: {error}")
            continue
        _add(merged, part, f"{path} (from {supplier})", is_users=supplier == FRAGMENTS_VARIABLE)
        merged.tables.extend(path.parent / name for name in part.tables)
        additions += [(supplier, name, extension) for name, extension in part.extend.items()]
    for supplier, name, extension in additions:
        if name in merged.benchmarks:
            merged.benchmarks[name] = _extended(merged.benchmarks[name], extension)
        else:
            inform(f"{supplier} extends {name!r}, which is not a benchmark.")
    return merged


def _add(merged: Catalogue, part: Catalogue, where: str, is_users: bool) -> None:
    for name, entry in part.benchmarks.items():
        taken = {task for other in merged.benchmarks.values() for task in (other.name, *other.task_names)}
        if is_users and merged.benchmarks.get(name, entry) != entry:
            # Whoever names it now expects their own questions, and would get a score on others.
            merged.contest(name, f"The benchmark {name} of {where} has the name of another. Rename it there.")
        if clashes := taken.intersection([name, *entry.task_names]):
            inform(f"Benchmark {name!r} of {where} is skipped: the name {min(clashes)!r} is taken.")
        else:
            merged.benchmarks[name] = entry
    merged.suites.update(part.suites | merged.suites)
    for name, file in part.files.items():
        if merged.files.setdefault(name, file) != file:
            inform(f"File {name!r} of {where} is skipped: another catalogue describes it.")


def _extended(entry: Entry, extension: Extension) -> Entry:
    return entry.model_copy(
        update={
            "contexts": tuple(dict.fromkeys(entry.contexts + extension.contexts)),
            "scene_sources": tuple(dict.fromkeys(entry.scene_sources + extension.scene_sources)),
        }
    )
