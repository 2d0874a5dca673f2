import json
import zlib

import numpy as np
import pytest

from spatial_evals import Evaluation
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.judges import JUDGE, case_in
from support.lines import write_lines
from support.study import object_folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(object_folder(tmp_path)))
    return tmp_path


@pytest.mark.parametrize("model", ["shapellm-13b-general-v1.0", "gpt-4o-mini"])
def test_stored_grades_give_the_published_scores(run, reference_data, model):
    root = reference_data / "objects"
    expected = json.loads((root / "3dmmvet/expected.json").read_text())[model]
    report = run(
        "score", "mmvet3d", root / f"3dmmvet/results/{model}.jsonl", "--data-dir", root, "--json"
    ).json
    for name, scores in {"Overall": report["metrics"], **report["breakdown"]["category"]}.items():
        assert scores["judge"]["value"] == pytest.approx(expected[name]["mean"])
        assert scores["judge"]["n"] == expected[name]["n"]
    assert report["signature"].endswith("judge:stored(gpt-4o-mini)")


@pytest.mark.slow
def test_stored_captions_give_the_published_scores(run, reference_data):
    root = reference_data / "objects"
    expected = json.loads((root / "objaverse_caption/expected.json").read_text())["raw_strings"]
    file = root / "objaverse_caption/predictions_gpt-4o.json"
    metrics = run("score", "objaverse_caption", file, "--data-dir", root, "--json").json["metrics"]
    for name, value in expected.items():
        assert metrics[name.lower().replace("bleu_", "bleu")]["value"] == pytest.approx(100 * value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "items", "metrics"),
    [("mmvet3d", 15, ["judge"]), ("objaverse_caption", 3, ["bleu1", "rouge_l", "cider", "judge"])],
)
def test_both_hosts_agree_on_the_real_clouds(reference_data, chat_server, judge_server, name, items, metrics):
    chat_server.reply = lambda request: f"A white bin {zlib.crc32(request.images[0].tobytes())}."
    judge_server.reply = lambda request: str(zlib.crc32(case_in(request)["references"][0].encode()) % 101)
    options = {"data_dir": str(reference_data / "objects"), "only_present": "clouds", "image_size": 128}
    first = run_inspect(name, chat_server, judge=JUDGE, judge_repeats=2, **options)
    assert len(judge_server.requests) == 2 * items
    second = run_lm_eval(name, chat_server, judge=JUDGE, judge_repeats=2, **options)
    assert (len(chat_server.requests), len(judge_server.requests)) == (2 * items, 2 * items)
    assert_same_scores(first, second, metrics)
    assert first.signature == second.signature
    assert all(first.metrics[metric] > 0 for metric in metrics)


def test_the_prompt_is_the_picture_and_the_bare_question(run, folder):
    shown = run("show", "mmvet3d", 3, "--picture", "stored", "--json").json
    assert (shown["prompt"], shown["images"]) == ("Question 3?", [str(folder / "3dmmvet/images/b.png")])
    blind = run("show", "mmvet3d", 5, "--context", "blind", "--json").json
    assert "not shown" in blind["prompt"] and not blind["images"]


@pytest.mark.slow
def test_each_kind_of_picture_has_its_own_pixels_and_signature(folder):
    kinds = ("rendered", "mirrored", "stored")
    evaluations = [Evaluation("objaverse_caption", picture=kind) for kind in kinds]
    assert len({e.prompt(e.items[0]).images[0].path().read_bytes() for e in evaluations}) == 3
    assert all(f"picture={kind}" in e.signature for kind, e in zip(kinds, evaluations, strict=True))


def test_the_signature_changes_with_a_stored_picture(folder):
    before = Evaluation("mmvet3d", picture="stored").signature
    (folder / "3dmmvet/images/b.png").touch()
    assert Evaluation("mmvet3d", picture="stored").signature == before
    (folder / "3dmmvet/images/b.png").write_bytes(b"another")
    assert Evaluation("mmvet3d", picture="stored").signature != before


@pytest.mark.slow
def test_missing_clouds_are_named_and_the_rest_can_be_run(run, folder):
    outcome = run("check", "objaverse_caption")
    assert outcome.status == 2
    assert all(words in outcome.stderr for words in ("1 of 3 objects", "c.npy", "only_present=clouds"))
    for flags in (["--only-present", "clouds"], ["--subset", "a,b"]):
        assert run("export", "objaverse_caption", "-o", folder / "out", "--json", *flags).json["items"] == 2


def test_pickles_and_damaged_pictures_are_refused(run, folder):
    points = folder / "objaverse_caption/points"
    (points / "c.pkl").write_bytes(b"\x80\x04N.")
    assert "c.pkl is not an array" in run("check", "objaverse_caption").stderr
    np.save(points / "c.npy", np.array([{}], dtype=object))
    assert "not a NumPy array of numbers" in run("check", "objaverse_caption").stderr
    (folder / "objaverse_caption/images/c.png").write_bytes(b"")
    assert "not a whole PNG" in run("check", "objaverse_caption", "--picture", "stored").stderr


def test_a_cloud_name_cannot_leave_its_folder(run, folder):
    write_lines(folder / "3dmmvet/question.jsonl", [{"question_id": 0, "point": "../x.npy", "text": "?"}])
    assert "plain file name" in run("show", "mmvet3d").stderr


@pytest.mark.parametrize(("protocol", "expected"), [("revisiting", 50), ("ptb", 100)])
def test_only_the_ptb_protocol_ignores_case_and_punctuation(run, folder, protocol, expected):
    records = [{"object_id": name, "description": f"A red {name} kite"} for name in "abc"]
    file = write_lines(folder / "captions.json", [records])
    report = run("score", "objaverse_caption", file, "--protocol", protocol, "--json").json
    assert report["metrics"]["rouge_l"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": 101}, "line 6: score must be from 0 to 100"),
        ({"score": "high"}, "line 6: score must be a number"),
        ({"model_id": "other"}, "several judges"),
        ({"question_id": 0, "score": 1}, "different prediction"),
    ],
)
def test_bad_stored_grades(run, folder, change, message):
    records = [{"question_id": n, "answer_model": "x", "model_id": "judge", "score": 50} for n in range(6)]
    records[-1] |= change
    outcome = run("score", "mmvet3d", write_lines(folder / "grades.jsonl", records))
    assert (outcome.status, message in outcome.stderr) == (2, True), outcome.stderr


def test_ungraded_answers_need_a_judge(run, folder, judge_server):
    file = write_lines(folder / "answers.jsonl", [{"question_id": n, "text": "x"} for n in range(6)])
    assert "--judge" in run("score", "mmvet3d", file).stderr
    report = run("score", "mmvet3d", file, "--judge", JUDGE, "--judge-repeats", 1, "--json").json
    assert report["metrics"]["judge"]["value"] == pytest.approx(80)


def test_a_new_view_of_rooms_leaves_the_objects_signature_alone(folder):
    assert Evaluation("mmvet3d").asking_context.describe()["renderer"] == "v1"
