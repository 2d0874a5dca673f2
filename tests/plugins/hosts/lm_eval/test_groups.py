import json
import re
from pathlib import Path

import pytest

from spatial_evals.extend.catalogues import FRAGMENTS_VARIABLE
from support.hosts import command_line
from support.predictions import use_small_data

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[4] / "docs" / "running" / "suites.md"


@pytest.fixture
def run_group(tmp_path):
    def run(text, *flags, model="spatial/geometry"):
        (tmp_path / "group.yaml").write_text(text)
        flags = ["--include_path", tmp_path, "--limit", 2, "--seed", "0,1234,None,1234", *flags]
        status, output = command_line("lm_eval", "--model", model, "--tasks", "my_suite", *flags)
        return status, output, re.findall(r"Signature: (\S+)", output)

    return run


def test_the_manuals_group_runs_one_task_twice(run_group, tmp_path, monkeypatch):
    use_small_data(tmp_path, monkeypatch)
    text = re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1].replace("  - gsm8k\n", "")
    status, output, signatures = run_group(text)
    assert status == 0, output
    assert [re.search(r"context:([^|]+)", text)[1] for text in signatures] == [
        "blind",
        "graph(viewer=pose)",
        "graph(viewer=relative)",
    ]


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"task": ["rooms", {"task": "rooms", "metadata": {"spatial_seed": 1}}]}, "task_alias"),
        ({"task": ["rooms"], "metadata": {"spatial_seed": 1}}, "does not hand"),
    ],
)
def test_options_that_lm_eval_would_drop_are_refused(group, message, run_group):
    status, output, _ = run_group(json.dumps({"group": "my_suite", **group}))
    assert status == 2 and message in output


def test_an_alias_that_is_no_file_name_keeps_its_samples(run, run_group, tmp_path):
    blind = {"task": "rooms", "task_alias": "Rooms (w/o scene)", "metadata": {"spatial_context": "blind"}}
    group = json.dumps({"group": "my_suite", "task": ["rooms", blind]})
    assert "Rooms (w/o scene)" in run_group(group, "--log_samples", "--output_path", tmp_path / "out")[1]
    assert len(run("score", "rooms", tmp_path / "out", "--json").json["results"]) == 2


def test_options_reach_the_members_of_our_groups(run_group, tmp_path, monkeypatch):
    (tmp_path / "mine.yml").write_text("suites: {generated: [rooms]}")
    monkeypatch.setenv(FRAGMENTS_VARIABLE, str(tmp_path / "mine.yml"))
    group = {"group": "my_suite", "task": [{"group": "generated", "metadata": {"spatial_context": "blind"}}]}
    _, output, (signature,) = run_group(json.dumps(group))
    assert "context:blind" in signature and "accuracy_low" not in output


def test_a_back_end_without_sight_is_refused_before_any_call(run_group):
    group = {
        "group": "my_suite",
        "task": ["rooms", {"task": "ideal_bench", "metadata": {"spatial_split": "rooms"}}],
    }
    status, output, signatures = run_group(json.dumps(group), model="dummy")
    assert (status, signatures) == (2, []) and "ideal_bench_blind" in output
