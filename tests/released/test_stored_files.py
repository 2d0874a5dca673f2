"""Files in a release's folder are as that release wrote them, less local paths. Never write them again."""

import json
from pathlib import Path

import pytest

from spatial_evals import Evaluation, load_result, score
from spatial_evals.errors import InputError
from spatial_evals.results import save_result
from spatial_evals.scoring import load_report, load_run
from support.scans import ROOM

STORED = Path(__file__).with_name("0.1.0")
RESULT = STORED / "result.json"
LOGS = [STORED / "inspect.eval", STORED / "inspect.json.gz", STORED / "lm_eval", *STORED.glob("lm_eval/*")]


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


def test_a_result_file_opens_whole(run, tmp_path):
    report = load_result(RESULT)
    assert (report["accuracy"], report["p4"]) == (100 * 5 / 8, 50)
    assert [item.prediction.status for item in report.items[4:]] == ["ok", "truncated", "unparsed", "failed"]
    save_result(report, tmp_path / "again.json")
    stored, again = (json.loads(path.read_text()) for path in (RESULT, tmp_path / "again.json"))
    assert holds(again | {"spatial_evals_version": "0.1.0"}, stored)
    assert run("compare", RESULT, tmp_path / "again.json", "--json").json["metrics"]["vrs"]["value"] == 0
    assert run("report", RESULT, "-o", tmp_path / "page.html").status == 0


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(json.loads(RESULT.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        load_result(tmp_path / "new.json")


@pytest.mark.parametrize("log", LOGS, ids=lambda path: path.name[:16])
def test_a_log_opens_whole(log):
    stored = load_run(log)
    assert (stored.benchmark, stored.model, stored.options["context"]) == (
        "rooms",
        "spatial/geometry",
        "blind",
    )
    assert [len(replies) for replies in stored.epochs] == [8]
    for report in (load_report(log), score("rooms", log)):
        assert (report["accuracy"], report["p1"], report.counts["items"]) == (25, 100, 8)
        recorded = {"data": "8a376c18", "context": "blind", "prompt": "v1", "subset": "8-d214a520"}
        assert holds(report.signature_fields, recorded)


def test_inspect_scores_its_old_log_again():
    import inspect_ai
    from inspect_ai.log import read_eval_log

    from spatial_evals.plugins.hosts.inspect.scoring import answers

    log = read_eval_log(str(STORED / "inspect.eval"))
    again = inspect_ai.score(log, [answers()], action="overwrite", display="none")
    assert again.results.scores[0].metrics["accuracy"].value == 25


def test_an_object_table_opens_whole():
    evaluation = Evaluation("sqa3d", data_dir=STORED / "data", object_table=STORED / "object_table.json.gz")
    scene = evaluation.scenes.get("scene9000_00")
    assert scene.alignment[3] == -2.5
    for thing, (label, center, size, rgb) in zip(scene.objects, ROOM, strict=True):
        assert thing.label == label
        assert (*thing.center, *thing.size, *thing.rgb) == pytest.approx((*center, *size, *rgb))


@pytest.mark.parametrize("name", ["my_office", "my_sqa3d"])
def test_a_catalogue_fragment_opens_whole(name, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_CATALOGUE", str(STORED / "fragment.yaml"))
    evaluation = Evaluation(name, data_dir=STORED / "data")
    assert "couch" in evaluation.prompt(evaluation.items[0]).text
    truth = {item.id: item.references[0] for item in evaluation.items}
    assert score(name, truth, data_dir=STORED / "data")["em"] == 100
