"""The files in 0.2.0 are as that release wrote them, less local paths. Never write them again."""

import csv
import json
import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from released.test_stored_files import holds
from spatial_evals import Evaluation, evaluate, load_result, score
from spatial_evals.scoring import load_report, load_run
from support.grounding import write_grounding
from support.results import rooms_items

STORED = Path(__file__).with_name("0.2.0")
TRUTH = {item.id: item.references[0] for item in rooms_items()[:16]}
IDS = list(TRUTH)


def but_for_the_reading(signature):
    """Replies that are scored again are read by today's rules."""
    return re.sub(r"(?<=answer\(phrase\))-v\d+", "", signature)


def test_a_result_opens_whole(tmp_path):
    path = STORED / "result.json"
    load_result(path).save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text()) | {"spatial_evals_version": "0.2.0"}
    assert holds(again, json.loads(path.read_text()))
    for report in (load_result(path), score("rooms", path)):
        statuses = [item.prediction.status for item in report.items]
        assert (report["accuracy"], statuses[:3]) == (62.5, ["ok", "truncated", "failed"])
        assert but_for_the_reading(report.signature) == but_for_the_reading(again["signature"])
    assert load_result(path).signature == json.loads(path.read_text())["signature"]


@pytest.mark.parametrize(
    ("name", "benchmark", "metric"),
    [
        ("lists", "rooms", "accuracy"),
        ("boxes", "scanrefer", "all_0.5"),
        ("box_sets", "multi3drefer", "all_0.5"),
    ],
)
def test_an_accumulators_report_gets_its_replies_back(name, benchmark, metric, tmp_path):
    path = STORED / f"accumulated_{name}.json"
    report = score(benchmark, path, data_dir=write_grounding(tmp_path))
    assert (report[metric], report.counts["missing"]) == (100, 0)
    assert [item.statistics for item in report.items] == [item.statistics for item in load_result(path).items]
    assert all(item.prediction.reply is not None for item in load_result(path).items)


@pytest.mark.parametrize("name", ["inspect.eval", "lm_eval"])
def test_a_log_opens_whole(name):
    report = load_report(STORED / name)
    assert (report["accuracy"], report.counts["failed"], report.counts["truncated"]) == (75, 1, 1)
    assert but_for_the_reading(report.signature) == but_for_the_reading(
        load_result(STORED / "result.json").signature
    )
    assert any("No, I will not" in warning for warning in report.warnings)


def test_the_context_swapped_is_scored_again_as_the_control():
    path = STORED / "swapped.json"
    assert load_result(path).signature == json.loads(path.read_text())["signature"]
    assert score("rooms", path).signature == Evaluation("rooms", control="swapped", subset=IDS[:8]).signature


def test_an_unfinished_python_run_resumes(tmp_path):
    folder, asked = shutil.copytree(STORED / "unfinished_python", tmp_path / "logs"), []
    report = evaluate(
        "rooms", lambda r: asked.append(r.id) or TRUTH[r.id], limit=16, name="mine", log_dir=folder
    )
    assert (report["accuracy"], asked[-4:]) == (100, IDS[12:])
    assert len(asked) <= 4 + 5  # those left, and those that check the model


def test_an_unfinished_inspect_run_opens_whole():
    (log,) = STORED.glob("unfinished_inspect/*/*.eval")
    (replies,) = load_run(log).epochs
    assert {r.id: r.content for r in replies if r.content} == {key: TRUTH[key] for key in IDS[:12]}
    assert score("rooms", log, keep_going=True).counts["failed"] == 4


def test_tables_give_an_old_result_the_intervals_of_its_replies(run):
    (row,) = csv.DictReader(run("report", STORED / "result.json", "--format", "csv").stdout.splitlines())
    now, then = (
        read(STORED / "result.json").metrics["accuracy"] for read in (partial(score, "rooms"), load_result)
    )
    assert (
        (float(row["accuracy_low"]), float(row["accuracy_high"]))
        == (now.low, now.high)
        != (then.low, then.high)
    )
