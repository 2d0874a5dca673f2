"""`list`. It downloads nothing."""

from __future__ import annotations

from typing import Any, Literal, get_args, get_origin

import click

from spatial_evals.cli.arguments import json_flag
from spatial_evals.cli.output import print_json, print_table
from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import SpatialEvalsError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import NO_CONTROL, Options, Settings
from spatial_evals.runs.readiness import summary


@click.command("list")
@click.argument("name", required=False)
@click.option("--data-dir", help="The data folder.")
@json_flag
def list_benchmarks(name: str | None, data_dir: str | None, as_json: bool) -> None:
    """List the benchmarks, their contexts and whether their data is ready. With NAME, list its options."""
    catalogue = load_catalogue()
    if name is not None:
        _describe(catalogue.entry(name), data_dir, as_json)
        return
    records = [_record(entry, data_dir) for entry in catalogue.benchmarks.values()]
    root = DataFolder(data_dir).root
    if as_json:
        print_json({"data_dir": str(root), "benchmarks": records})
        return
    rows = [
        [one["name"], " ".join(one["splits"]), " ".join(one["contexts"]) or "(scored offline)", one["status"]]
        for one in records
    ]
    print_table(["benchmark", "splits", "contexts", "data"], rows, text_columns=4)
    click.echo(f"\nThe first split and context are the defaults. Data folder: {root}")


def _record(entry: Entry, data_dir: str | None) -> dict[str, Any]:
    status = summary(entry.name, data_dir)
    return {
        "name": entry.name,
        "title": entry.title,
        "version": entry.version,
        "citation": entry.citation,
        "licence": entry.licence,
        "splits": list(entry.splits),
        "contexts": list(entry.contexts),
        "protocols": list(entry.protocols),
        "tasks": list(entry.task_names),
        "ready": status == "ready",
        "status": status,
    }


def _describe(entry: Entry, data_dir: str | None, as_json: bool) -> None:
    record = _record(entry, data_dir) | {"options": _options(entry)}
    if as_json:
        print_json(record)
        return
    click.echo(f"{entry.name} (version {entry.version}): {entry.title}")
    for key in ("citation", "licence", "status"):
        click.echo(f"{key.capitalize()}: {record[key]}")
    click.echo(f"lm-eval tasks: {', '.join(entry.task_names) or 'none'}\n")
    rows = [
        [name, spell(option["default"]), " ".join(option["contexts"]), _meaning(option)]
        for name, option in record["options"].items()
    ]
    print_table(["option", "default", "only with", "meaning"], rows, text_columns=4)


def _options(entry: Entry) -> dict[str, dict[str, Any]]:
    choices = {
        "context": list(entry.contexts),
        "control": [NO_CONTROL, *(extensions.component_names("controls") if entry.scene_sources else ())],
        "split": [*entry.splits, *entry.split_aliases],
        "protocol": list(entry.protocols),
    }
    general = Evaluation(entry.name, context="external")
    options = {name: option for part in general.option_sets for name, option in option_records(part).items()}
    for name, values in choices.items():
        options[name] |= {"default": next(iter(values), None), "values": values}
    for context in entry.context_names:
        try:
            own = Evaluation(entry.name, context=context).asking_context.options
        except SpatialEvalsError as error:
            warn_once(str(error))
            continue
        for name, option in option_records(own).items():
            if name not in Settings.model_fields:
                options.setdefault(name, option)["contexts"].append(context)
    return options


def option_records(options: Options) -> dict[str, dict[str, Any]]:
    defaults = options.model_dump(mode="json")
    return {
        name: {
            "default": defaults.get(name),
            "values": list(get_args(field.annotation)) if get_origin(field.annotation) is Literal else [],
            "description": field.description or "",
            "contexts": [],
        }
        for name, field in type(options).model_fields.items()
    }


def _meaning(option: dict[str, Any]) -> str:
    values = f" One of: {', '.join(map(str, option['values']))}." if option["values"] else ""
    return option["description"] + values


def spell(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
