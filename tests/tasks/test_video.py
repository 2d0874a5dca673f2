import pytest

import spatial_evals
from spatial_evals import Evaluation, SpatialEvalsError
from support.grounding import video_rows, write_video_qa
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.lines import write_lines


@pytest.fixture
def data(tmp_path):
    return write_video_qa(tmp_path, videos=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "context", "overall"),
    [
        ("vsibench", "frames", (60 + 0 + 200 / 3) / 3),
        ("vsibench", "blind", (60 + 0 + 200 / 3) / 3),
        ("revsi", "frames", ((60 + 100) / 2 + 100) / 2),
    ],
)
def test_both_hosts_agree(name, context, overall, tmp_path, chat_server):
    pytest.importorskip("av")
    data = str(write_video_qa(tmp_path, videos=context == "frames"))
    chat_server.reply = lambda request: "<think>hm</think> " + ("a." if "Options:" in request.text else "4")
    first = run_lm_eval(f"{name}_{context}", chat_server, data_dir=data)
    second = run_inspect(name, chat_server, data_dir=data, context=context)

    assert first.metrics["overall_acc"] == pytest.approx(overall)
    assert_same_scores(first, second, [metric.name for metric in Evaluation(name).metrics])
    assert first.signature == second.signature
    sizes = {tuple(image.size for image in request.images) for request in chat_server.requests}
    assert sizes == {((4 * 64, 4 * 48),) if context == "frames" else ()}


@pytest.mark.parametrize(
    ("protocol", "scores"),
    [(None, [0.6, 0, 1]), ("torchmetrics_ext", [0.7, 0, 1]), ("lmms_eval", [0.6, 1, 0])],
)
def test_protocols_differ_as_upstream_does(protocol, scores, data):
    replies = {0: 4, 1: "2.5m", 2: " A"}
    report = spatial_evals.score("vsibench", replies, data_dir=data, protocol=protocol, partial=True)
    assert [item.statistics["score"] for item in report.items] == scores
    assert report.counts["off_format"] == 1


@pytest.mark.parametrize("replies", [{0: "5 6 7", 2: "A B C D"}, {0: ["5", "6"], 2: ["A", "B"]}])
def test_a_list_is_wrong_unless_upstreams_credit_is_asked_for(replies, data):
    for credit in (False, True):
        report = spatial_evals.score("vsibench", replies, data_dir=data, partial=True, credit_blanks=credit)
        assert (report["overall_acc"], "credit_blanks" in report.signature) == (100 * credit, credit)


@pytest.mark.parametrize(("protocol", "overall"), [("vsibench", 50), ("torchmetrics_ext", 100)])
def test_a_missing_type_is_reported(protocol, overall, data):
    report = spatial_evals.score("vsibench", {0: "5", 2: "B"}, data_dir=data, protocol=protocol, partial=True)
    assert report["overall_acc"] == overall and report["route_planning_acc"] is None
    assert any("object_rel_direction_hard" in warning for warning in report.warnings)
    assert report.breakdown["type"]["object_rel_direction_easy"]["overall_acc"].value == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question_type": "colour"}, "must be one of"),
        ({"ground_truth": "many"}, "must be a number"),
        ({"scene_name": "../other"}, "plain name"),
    ],
)
def test_faulty_ground_truth_is_refused(change, message, data):
    write_lines(data / "vsibench/test.jsonl", [video_rows("vsibench")[0] | change])
    with pytest.raises(SpatialEvalsError, match=message):
        spatial_evals.score("vsibench", {0: "5"}, data_dir=data)


@pytest.mark.parametrize("protocol", ["vsibench", "torchmetrics_ext", "lmms_eval"])
def test_a_marked_answer_is_read_only_when_asked_for(protocol, data):
    replies = {0: "<think>One? No.</think>I see 2 and 3.\n<answer>5</answer>", 2: "B is too far.\nAnswer: A"}
    options = {"data_dir": data, "protocol": protocol, "partial": True}
    for extract, scores in (("answer", [1, 1]), ("none", [0, 0])):
        report = spatial_evals.score("vsibench", replies, extract=extract, **options)
        assert [item.statistics["score"] for item in report.items] == scores
