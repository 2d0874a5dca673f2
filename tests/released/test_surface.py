"""Programs written against a release keep working: all that its surface.json lists is still there."""

import json
from pathlib import Path
from pkgutil import resolve_name

import pytest

import spatial_evals
from released import surface
from spatial_evals.cli.main import cli
from spatial_evals.data.catalogue import Entry
from spatial_evals.extend.catalogues import load_catalogue

RELEASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*/surface.json"))]
# Formats have taken the place of these members of a benchmark. The changelog gives the upgrade step.
FILE_HOOKS = {
    *("id_fields", "tool_layouts", "read_predictions", "translate", "prediction_fields", "record_id"),
    *("wordings", "situations", "fits", "convert", "restate", "has_lax_scorer", "official_ids", "adopt"),
    "ignores",
}
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def each(part):
    return [pytest.param(key, value, id=key) for release in RELEASES for key, value in release[part].items()]


def assert_takes_the_same_calls(then, now):
    kinds = {name: kind for name, kind, _ in now}
    required = {name for name, _, is_required in then if is_required}
    assert {name for name, _, is_required in now if is_required} <= required
    ordered = [name for name, kind, _ in then if kind in POSITIONAL]
    assert [name for name, kind, _ in now if kind in POSITIONAL][: len(ordered)] == ordered
    for name, kind, _ in then:
        if kind.startswith("VAR"):
            assert kind in kinds.values()
        else:
            assert kinds.get(name) in (kind, "POSITIONAL_OR_KEYWORD"), name


def test_no_public_name_or_loader_is_gone():
    for release in RELEASES:
        assert set(release["all"]) <= set(spatial_evals.__all__)
        stored = [Entry(name="mine", splits={"test": {}}, loader=path) for path in release["loaders"]]
        assert all(issubclass(resolve_name(entry.loader), spatial_evals.Benchmark) for entry in stored)


@pytest.mark.parametrize(("path", "released"), each("names"))
def test_members_and_arguments_stay(path, released):
    if path.endswith("SpatialMetric"):
        pytest.importorskip("torchmetrics")
    members = surface.members(resolve_name(path))
    if path.endswith((":Benchmark", ":QuestionAnswering")):
        assert FILE_HOOKS.isdisjoint(members)
        released = {name: parameters for name, parameters in released.items() if name not in FILE_HOOKS}
    assert released.keys() <= members.keys()
    for name, parameters in released.items():
        if parameters is not None:
            assert_takes_the_same_calls(parameters, members[name])


def test_a_benchmark_has_few_members():
    members = {name for name in dir(spatial_evals.Benchmark) if not name.startswith("_")}
    assert len(members) <= 30
    arguments = {name for name, _, _ in surface.parameters(spatial_evals.Benchmark)}
    made = spatial_evals.Evaluation("scanqa").benchmark
    assert set(vars(made)) - members == arguments == {"entry", "settings", "options", "data", "scenes"}


def test_commands_and_flags_stay():
    commands = surface.commands(cli)
    for release in RELEASES:
        for name, flags in release["commands"].items():
            assert flags.items() <= commands[name].items(), name


@pytest.mark.slow
@pytest.mark.parametrize(("name", "released"), each("benchmarks"))
def test_tasks_splits_options_and_metrics_stay(name, released):
    now = surface.benchmark(load_catalogue().entry(name))
    assert set(released["tasks"]) <= set(now["tasks"])
    assert set(released["splits"]) <= set(now["splits"])
    for part in ("options", "metrics"):
        for key, names in released[part].items():
            assert set(names) <= set(now[part][key]), (part, key)
