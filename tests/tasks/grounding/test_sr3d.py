import json
import re

import pytest

import spatial_evals
from spatial_evals.errors import InputError
from spatial_evals.extend.catalogues import load_catalogue
from support.grounding import SCENES, write_grounding
from support.hosts import assert_same_scores, run_inspect, run_lm_eval


@pytest.fixture
def data(tmp_path):
    lines = ["stimulus_id,utterance,target_id,tokens,coarse_reference_type,anchors_types"]
    for scene in SCENES:
        lines.append(f"{scene}-chair-2-0-1,seek 0,0,['near'],horizontal,['secret']")
        lines.append(f"{scene}-chair-2-1-0,seek 0,1,['behind'],allocentric,['secret']")
    (write_grounding(tmp_path) / "sr3d").mkdir()
    (tmp_path / "sr3d/sr3d_test.csv").write_text("\n".join(lines))
    return tmp_path


def test_referit3ds_scores(reference_data):
    folder = reference_data / "sr3d"
    report = spatial_evals.score("sr3d", folder / "predictions.jsonl", data_dir=reference_data)
    expected = json.loads((folder / "expected.json").read_text())
    assert {name: report[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    relations = report.breakdown["relation"]
    assert len(relations) == 5 and relations["allocentric"]["all"].value == pytest.approx(
        expected["view_dep"]
    )


@pytest.mark.slow
def test_both_hosts_agree_and_break_down_by_relation(data, chat_server):
    chat_server.reply = lambda request: re.search(r"seek (\d)", request.text)[1]
    first, second = (host("sr3d", chat_server, data_dir=str(data)) for host in (run_lm_eval, run_inspect))
    assert_same_scores(first, second, ["all", "easy", "view_dep", "view_indep"])
    assert first.signature == second.signature and first.metrics["all"] == 50
    assert (first.metrics["all_relation_horizontal"], second.metrics["all_relation_allocentric"]) == (100, 0)
    assert not any("secret" in request.text for request in chat_server.requests)


def test_it_has_nr3ds_contexts():
    assert load_catalogue().entry("sr3d").contexts == load_catalogue().entry("nr3d").contexts


def test_an_unknown_relation_is_named(data):
    path = data / "sr3d/sr3d_test.csv"
    path.write_text(path.read_text().replace("allocentric", "diagonal"))
    with pytest.raises(InputError, match="line 3: coarse_reference_type is 'diagonal'"):
        spatial_evals.score("sr3d", {"0": 0}, data_dir=data)
