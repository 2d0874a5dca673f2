import json
import re

import numpy as np
import pytest
from PIL import Image

import spatial_evals
from spatial_evals import Evaluation
from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.scene.render.pictures import MAGENTA
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.scan2cap import IDS, descriptions, write_scan2cap


def requests_of(data, **options):
    seen = []
    report = spatial_evals.evaluate(
        "scan2cap",
        lambda request: seen.append(request) or descriptions(request.id)[0],
        data_dir=data,
        opaque_ids=False,
        **options,
    )
    return seen, report


def predicted(data):
    return {"objects": "predicted", "object_table": data / "scenes/proposals.json"}


@pytest.mark.slow
@pytest.mark.parametrize("control", ["none", "turned", "mirrored", "scrambled", "swapped"])
@pytest.mark.parametrize("context", ["graph", "points"])
def test_the_object_is_one_of_the_scene_shown(data, context, control):
    seen, report = requests_of(data, context=context, control=control, geometry="boxes")
    for request in seen:
        subject = request.question.subject
        (shown,) = [thing for thing in request.scene.objects if thing.id == subject.id]
        assert (subject.id, subject.center, subject.size) == (int(request.id[13:]), shown.center, shown.size)
        numbers = [float(number) for number in re.findall(r"-?\d[\d.]*\d|\d", request.question.text)]
        assert numbers == pytest.approx([shown.id, *shown.center, *shown.size], abs=0.005)
        assert request.question.text in request.prompt.text
        assert not re.search("window|the door|plain", repr(request))
        assert shown.label not in repr(request.question)
    # The first object is "left of the door", which a mirror makes false.
    assert len(seen) == (6 if control == "mirrored" else 9)
    assert report["rouge_l_0.5"] == 100 and report.counts["missed_0.5"] == 0
    assert "candidates:ground-truth" in report.signature
    assert any("none had to be detected" in warning for warning in report.warnings)


def test_a_blind_model_gets_no_box(data):
    seen, _ = requests_of(data, context="blind")
    assert {request.question.subject for request in seen} == {None}
    assert not re.search(r"\d", "".join(request.prompt.text for request in seen))


@pytest.mark.parametrize("control", ["none", "turned", "swapped"])
def test_a_predicted_object_counts_as_far_as_it_fits(data, control, tmp_path):
    seen, report = requests_of(data, control=control, **predicted(data))
    assert [request.question.subject.id for request in seen][::3] == [1, 1, 1] and len(seen) == 9
    assert [item.statistics["iou"] for item in report.items[:3]] == pytest.approx([0.4, 0, 1])
    assert (report.counts["missed_0.25"], report.counts["missed_0.5"]) == (3, 6)
    assert "candidates:predicted" in report.signature
    report.save(tmp_path / "result.json")
    assert spatial_evals.score("scan2cap", tmp_path / "result.json", protocol="leo").counts == report.counts


def test_the_picture_outlines_the_object_that_is_asked_about(data):
    evaluation = Evaluation("scan2cap", data_dir=data, context="bev", size=256)
    middles = []
    for item in evaluation.items[:3]:
        (image,) = evaluation.prompt(item).images
        outline = np.argwhere((np.asarray(Image.open(image.path()))[..., :3] == MAGENTA).all(-1))
        middles.append((outline.min(axis=0) + outline.max(axis=0)) / 2)
    # The cubes stand in a row along x, at equal steps.
    first, second = np.diff(middles, axis=0)
    assert first == pytest.approx(second, abs=5) and np.abs(first).max() > 40


def test_export_names_the_object(data, run, tmp_path):
    run("export", "scan2cap", "--data-dir", data, "--control", "mirrored", "-o", tmp_path / "prompts.jsonl")
    record = json.loads((tmp_path / "prompts.jsonl").read_text().splitlines()[0])
    assert record["subject"] == {"id": 1, "center": [-2.5, 0.5, 0.5], "size": [1, 1, 1]}


def test_the_users_wording(data, tmp_path):
    (tmp_path / "template.txt").write_text("{{ scene }}\nTask: {{ question }} {{ instruction }}")
    seen, _ = requests_of(data, prompt_file=tmp_path / "template.txt", instruction="Be brief.")
    assert re.search(r"Task: Describe the object with the id 0\..* Be brief\.$", seen[0].prompt.text)
    report = spatial_evals.evaluate(
        "scan2cap",
        lambda request: f"Let me look.\nAnswer: {descriptions(request.id)[0]}",
        data_dir=data,
        cot=True,
    )
    assert report["rouge_l_0.5"] == 100


def test_what_would_give_a_false_score_is_refused_before_any_call(tmp_path):
    data = write_scan2cap(tmp_path)
    (data / "captions.json").write_text(json.dumps({IDS[0][:12]: {"0": descriptions(IDS[0])}}))
    with pytest.raises(OptionError, match="captions would put answers"):
        Evaluation("scan2cap", data_dir=data, captions=data / "captions.json").check()

    table = data / "scenes/scannet_objects.json"
    table.write_text(table.read_text().replace("[0.5, 0.5, 0.5]", "[0.5, 9, 0.5]"))
    with pytest.raises(
        MissingDataError, match="object 0 of scene0001_00, and the scene here has it somewhere"
    ):
        Evaluation("scan2cap", data_dir=data).check()

    path = data / "scanrefer/ScanRefer_filtered_val.json"
    path.write_text(path.read_text().replace('"token"', '"words"'))
    with pytest.raises(InputError, match="record 1: token must be a list"):
        Evaluation("scan2cap", data_dir=data, context="blind", protocol="leo").check()


@pytest.mark.slow
def test_both_hosts_and_their_logs_agree(data, chat_server):
    def reply(request):
        shown = int(re.search(r"with the id (\d+)", request.text)[1])
        return ["This is a red table. It is beside the lamp.", "<think>Hm.</think>A green chair."][shown]

    chat_server.reply = reply
    options = {name: str(value) for name, value in {"data_dir": data, **predicted(data)}.items()}
    first, second = (host("scan2cap", chat_server, **options) for host in (run_lm_eval, run_inspect))
    report = spatial_evals.score("scan2cap", second.raw.location)
    assert_same_scores(first, second, report.metrics)
    assert first.signature == second.signature == report.signature
    assert first.metrics["cider_0.5"] == report["cider_0.5"] < report["cider_0.25"]
    assert first.metrics["missed_0.5"] == second.metrics["missed_0.5"] == 6
