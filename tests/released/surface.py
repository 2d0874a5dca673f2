"""What programs can see of the installed release. ``python surface.py FILE`` records it."""

import dataclasses
import enum
import inspect
import json
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import click

import spatial_evals

# Paths that the docs or lm-eval's task files show. The catalogue's loaders are added to them.
DOCUMENTED = [
    "spatial_evals:SpatialMetric",
    "spatial_evals.results:save_result",
    "spatial_evals.scoring:load_report",
    "spatial_evals.scoring:load_run",
    "spatial_evals.scene.rooms:generate_room",
    "spatial_evals.scene.rooms.mesh:room_mesh",
    "spatial_evals.scene.formats.geometry_files:read_geometry",
    "spatial_evals.scene.render:Box",
    "spatial_evals.scene.render:Camera",
    "spatial_evals.scene.render:cached_picture",
    "spatial_evals.scene.render:draw",
    "spatial_evals.scene.render:draw_boxes",
    "spatial_evals.scene.render:draw_wireframes",
]


def parameters(function):
    """Each parameter's name, kind, and whether it is required."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, p.kind.name, p.default is p.empty and "VAR" not in p.kind.name] for p in listed]


def members(thing):
    """The public members that this project defines, with the parameters of those that can be called."""
    is_generated = hasattr(thing, "model_fields") or isinstance(thing, enum.EnumMeta)  # varies by version
    found = {"": None if is_generated else parameters(thing)}
    if not inspect.isclass(thing):
        return found
    for base in thing.__mro__:
        for name in vars(base) if base.__module__.startswith("spatial_evals") else ():
            if not name.startswith("_") and not name.startswith("model_"):
                member = inspect.getattr_static(thing, name)
                is_method = isinstance(member, classmethod | staticmethod) or inspect.isfunction(member)
                found[name] = parameters(getattr(thing, name)) if is_method else None
    if dataclasses.is_dataclass(thing):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(thing))
    return found


def listed_members(path):
    """Only what the reference lists is promised."""
    page = (Path(__file__).parents[2] / "docs" / "reference.md").read_text()
    title = path.replace(":", ".").removeprefix("spatial_evals.")
    section = page.partition(f"### `{title}`")[2].partition("\n#")[0]
    listed = ["", *re.findall(r"^- `(\w+)", section, re.M)]
    return {name: found for name, found in members(resolve_name(path)).items() if name in listed}


def commands(group, prefix=""):
    """Each command's own flags, with whether they take a value."""
    context, found = click.Context(group), {}
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        options = [p for p in command.params if isinstance(p, click.Option)]
        found[prefix + name] = {f: not p.is_flag for p in options for f in (*p.opts, *p.secondary_opts)}
        if isinstance(command, click.Group):
            found |= commands(command, f"{prefix}{name} ")
    return found


def benchmark(entry):
    options = {}
    for context in (*entry.contexts, "external"):
        evaluation = spatial_evals.Evaluation(entry.name, context=context)
        options[context] = sorted(evaluation.option_fields)
    metrics = {
        protocol: [m.name for m in spatial_evals.Evaluation(entry.name, protocol=protocol).metrics]
        for protocol in entry.protocols
        if entry.contexts  # a detection benchmark takes its metrics from its data
    }
    splits = [*entry.splits, *entry.split_aliases]
    return {"tasks": list(entry.task_names), "splits": splits, "options": options, "metrics": metrics}


def surface():
    from spatial_evals.cli.main import cli
    from spatial_evals.extend.catalogues import load_catalogue

    entries = [e for e in load_catalogue().benchmarks.values() if e.loader.startswith("spatial_evals.")]
    paths = [f"spatial_evals:{name}" for name in spatial_evals.__all__] + DOCUMENTED
    return {
        "all": spatial_evals.__all__,
        "names": {path: listed_members(path) for path in paths},
        "loaders": sorted({entry.loader for entry in entries}),
        "commands": commands(cli),
        "benchmarks": {entry.name: benchmark(entry) for entry in entries},
    }


if __name__ == "__main__":
    lines = [
        f" {json.dumps(part)}: "
        + (
            "{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in value.items()) + "\n }"
            if isinstance(value, dict)
            else json.dumps(value)
        )
        for part, value in surface().items()
    ]
    with open(sys.argv[1], "x") as file:  # noqa: PTH123
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
