"""Files in stored/ are as a release wrote them. Never write them again: they show that old files open."""

import json
from pathlib import Path

import pytest

from spatial_evals import load_result
from spatial_evals.errors import InputError
from spatial_evals.results import save_result

FORMAT_1 = Path(__file__).with_name("stored") / "result_format_1.json"


def test_format_1_opens_whole(run, tmp_path):
    report = load_result(FORMAT_1)
    assert (report["accuracy"], report["p4"]) == (100 * 5 / 8, 50)
    assert [item.prediction.status for item in report.items[4:]] == ["ok", "truncated", "unparsed", "failed"]
    save_result(report, tmp_path / "again.json")
    stored, again = (json.loads(path.read_text()) for path in (FORMAT_1, tmp_path / "again.json"))
    assert again | {"spatial_evals_version": "0.1.0"} == stored
    assert run("compare", FORMAT_1, tmp_path / "again.json", "--json").json["metrics"]["vrs"]["value"] == 0


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(json.loads(FORMAT_1.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        load_result(tmp_path / "new.json")
