"""Poses from SQA3D, and the drop from SQA3D to its subset."""

import json
import shutil

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, score
from support import scans
from support.hosts import run_inspect
from support.predictions import save


def rewrite(data, change):
    path = data / "real3dqa/debiased_test.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    scans.write_lines(path, [row | change(number) for number, row in enumerate(rows)])


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Real-3DQA has each scene's first question, without poses, under ids that SQA3D gives to others."""
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(root := scans.write_data_folder(tmp_path / "data")))
    scans.write_real3dqa(root, pose_error=None)
    return root


def prompts(name, **options):
    evaluation = Evaluation(name, **options)
    return [evaluation.prompt(item).text for item in evaluation.items]


def answers():
    """Right but for the very first question."""
    return {item.id: item.references[0] for item in Evaluation("sqa3d").items} | {"220602000000": "piano"}


@pytest.mark.parametrize("options", [{}, {"control": "turned"}, {"context": "bev"}])
def test_the_same_question_gets_the_same_prompt_as_in_sqa3d(options):
    assert prompts("real3dqa", **options) == prompts("sqa3d", **options)[::4]
    assert "|poses:sqa3d-2-" in Evaluation("real3dqa", **options).signature


@pytest.mark.parametrize(
    "change", [{"question": "What is behind me?"}, {"situation": "I sit."}, {"scene_id": "scene9999_00"}]
)
def test_an_id_alone_lends_no_pose(data, change):
    rewrite(data, lambda number: {} if number else change)
    assert [bool(item.question.pose) for item in Evaluation("real3dqa").items] == [False, True]


def test_the_rotation_files_never_borrow():
    assert not any(item.question.pose for item in Evaluation("real3dqa_rotation").items)


def test_a_rows_own_pose_stays_and_borrowed_ones_do_not_vouch_for_it(data):
    rewrite(data, lambda number: {} if number else scans.stored_pose(0.2, 0.1, 180))
    evaluation = Evaluation("real3dqa")
    assert (evaluation.scenes.agreement.total, evaluation.scenes.poses_trusted) == (1, False)


def test_borrowed_poses_need_no_statement_to_bear_them_out(data):
    for path in (*data.glob("sqa3d/*questions*"), data / "real3dqa/debiased_test.jsonl"):
        path.write_text(path.read_text().replace("on my left", "nearby"))
    assert "graph(viewer=pose)" in Evaluation("real3dqa").signature


def test_without_sqa3d_a_run_stops_but_scoring_goes_on(data, run, tmp_path):
    given = {item.id: "desk" for item in Evaluation("real3dqa").items}
    before = score("real3dqa", given, context="graph")
    before.save(tmp_path / "result.json")
    shutil.rmtree(data / "sqa3d")
    for step in (lambda: Evaluation("real3dqa").signature, Evaluation("real3dqa").check):
        with pytest.raises(SpatialEvalsError, match="taken from SQA3D"):
            step()
    assert run("check", "real3dqa").status == 2 and run("check", "real3dqa", "--context", "blind").status == 0
    assert "have no poses" not in run("show", "real3dqa").stderr
    assert run("check", "real3dqa", "--viewer", "none").status == 0
    assert score("real3dqa", given)["em"] == 100
    assert score("real3dqa", tmp_path / "result.json").signature == before.signature


def test_rows_with_poses_need_no_sqa3d(data):
    scans.write_real3dqa(data)
    shutil.rmtree(data / "sqa3d")
    assert "graph(viewer=pose)" in Evaluation("real3dqa").signature and prompts("real3dqa")


def test_fetch_brings_sqa3d(data, mirror, run):
    shutil.rmtree(data / "sqa3d")
    outcome = run("fetch", "real3dqa")
    assert outcome.status == 2 and any("SilongYong/SQA3D" in str(path) for path in mirror.requests)


def test_the_drop_from_predictions_or_a_result(run, tmp_path):
    score("sqa3d", answers(), protocol="real3dqa").save(tmp_path / "result.json")
    for path, protocol in (
        (save(tmp_path / "a.json", answers()), "leo"),
        (tmp_path / "result.json", "real3dqa"),
    ):
        found = run("real3dqa", path, "--json").json
        assert [found[side]["metrics"]["em"]["value"] for side in ("sqa3d", "real3dqa")] == [87.5, 50]
        assert found["drop"]["em"]["value"] == 37.5
        assert found["sqa3d"]["protocol"] == found["real3dqa"]["protocol"] == protocol
    assert "37.50" in run("real3dqa", path).stdout


@pytest.mark.slow
def test_the_drop_from_a_log_keeps_how_the_model_was_asked(run, chat_server):
    chat_server.reply = lambda request: "Answer: desk"
    found = run("real3dqa", run_inspect("sqa3d", chat_server, viewer="relative").raw.location, "--json").json
    assert found["drop"]["em"]["value"] == 25 - 100
    assert "graph(viewer=relative)" in found["real3dqa"]["signature"]


@pytest.mark.parametrize("flags", [[], ["--partial"]])
@pytest.mark.parametrize(("lost", "count"), [("220602000004", 1), ("220602000001", 0)])
def test_no_drop_without_every_answer(run, tmp_path, flags, lost, count):
    path = save(tmp_path / "a.json", {key: text for key, text in answers().items() if key != lost})
    outcome = run("real3dqa", path, *flags)
    assert outcome.status == 2 and f"Of Real-3DQA's 2, {count} have none" in outcome.stderr


def test_no_drop_to_questions_that_sqa3d_lacks(data, run, tmp_path):
    rewrite(data, lambda number: {"question": "Is it raining?"} if number else {})
    outcome = run("real3dqa", save(tmp_path / "a.json", answers()))
    assert outcome.status == 2 and "1 of 2 questions" in outcome.stderr
