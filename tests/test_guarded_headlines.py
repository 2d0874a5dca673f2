"""A reply that hedges or says nothing wins no table, in new results or in those of earlier releases."""

import json

import pytest

from spatial_evals import Comparison, Evaluation, load_result, score
from support.hosts import run_inspect, run_lm_eval
from support.lines import write_lines

SIDES = ["left", "front", "right", "behind"]
IDS = {f"{group}{f'{turn:02d}' * bool(turn)}": SIDES[turn] for group in range(500, 512) for turn in range(4)}
REPLIES = {
    "good": {key: "two" if side == "behind" else side for key, side in IDS.items()},
    "hedge": dict.fromkeys(IDS, " ".join(SIDES)),
    "blank": dict.fromkeys(IDS, "左边"),
}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    for turn, side in enumerate(SIDES):
        asking = {"question": "Which way?", "situation": "I stand.", "answer": [side]}
        rows = [
            {"question_id": key, "scene_id": f"scene0{key[:3]}_00", **asking}
            for key in IDS
            if IDS[key] == side
        ]
        write_lines(tmp_path / f"real3dqa/rotation_{90 * turn}.jsonl", rows)
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(tmp_path))


def saved(folder, name, released):
    """If ``released``, as 0.2.0 wrote it: with the credit, and without the new metric and field."""
    path = folder / f"{name}.json"
    score("real3dqa_rotation", REPLIES[name], model=name, credit_blanks=released).save(path)
    if released:
        old = json.loads(path.read_text())
        del old["options"]["credit_blanks"], old["identity"]
        old["signature_fields"] = [pair for pair in old["signature_fields"] if pair[0] != "blanks"]
        rows = [item["statistics"] for item in old["items"]]
        for scores in (old["metrics"], *old["breakdown"]["type"].values(), *rows):
            del scores["vrs_guarded"]
        path.write_text(json.dumps(old))
    return path


def test_vrs_stays_upstreams_and_the_headline_is_guarded():
    reports = {name: score("real3dqa_rotation", replies) for name, replies in REPLIES.items()}
    assert [(r["vrs"], r["vrs_guarded"]) for r in reports.values()] == [(75, 75), (100, 0), (0, 0)]
    assert Evaluation("real3dqa_rotation").headline == "vrs_guarded"


def test_rescoring_gives_or_takes_the_credit_and_signs_it(tmp_path):
    old = saved(tmp_path, "blank", released=True)
    fresh, credited = score("real3dqa_rotation", old), score("real3dqa_rotation", old, credit_blanks=True)
    assert (load_result(old)["vrs"], fresh["vrs"], credited["vrs"]) == (100, 0, 100)
    assert len({load_result(old).signature, fresh.signature, credited.signature}) == 3
    assert "credit_blanks" in credited.signature and "credit_blanks" not in fresh.signature
    credited.save(tmp_path / "credited.json")
    again = score("real3dqa_rotation", tmp_path / "credited.json", credit_blanks=False)
    assert (again["vrs"], again.signature) == (0, fresh.signature)


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
def test_only_the_good_model_leads(run, tmp_path, released):
    paths = [saved(tmp_path, name, released) for name in REPLIES]
    ranking = Comparison(map(load_result, paths)).ranking()
    assert [(standing.rank, standing.score.value) for standing in ranking] == [(1, 75), (2, 0), (2, 0)]
    table = run("report", *paths, "--table", "paper", "--format", "markdown", "--published").stdout
    assert [line.split()[1][:4] for line in table.splitlines() if "**" in line and "|" in line] == ["good"]
    assert "14.3" not in table  # LEO's published VRS is of the official files


def test_an_old_result_is_ranked_with_a_new_one_unless_it_may_have_had_the_credit(tmp_path):
    new = score("real3dqa_rotation", REPLIES["good"])
    old = {name: load_result(saved(tmp_path, name, released=True)) for name in REPLIES}
    assert old["good"].breakdown == new.breakdown and old["good"].metrics == new.metrics
    assert not Comparison([new, old["hedge"]]).obstacles("em_refined")
    assert Comparison([old["good"], old["blank"]]).obstacles("em_refined") == ["blanks"]


@pytest.mark.slow
@pytest.mark.parametrize("host", [run_lm_eval, run_inspect])
def test_a_host_gives_the_credit_on_request_and_keeps_the_rows_of_vrs(host, chat_server):
    chat_server.reply = lambda request: "Слева"
    for credit in (False, True):
        result = host("real3dqa_rotation", chat_server, context="blind", credit_blanks=credit)
        names = ("vrs", "vrs_type_which", "vrs_guarded", "vrs_guarded_type_which")
        assert [result.metrics[name] for name in names] == [100 * credit, 100 * credit, 0, 0]
        assert ("credit_blanks" in result.signature) == credit
