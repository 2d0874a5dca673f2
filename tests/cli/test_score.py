import json

import pytest

from spatial_evals.cli.output import print_report
from spatial_evals.report import Report
from spatial_evals.scorers.resampling import Estimate
from support.predictions import ANSWERS, SCANQA, own_format, save, use_small_data, write_scanqa


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    return use_small_data(tmp_path, monkeypatch)


@pytest.fixture
def file(tmp_path):
    return save(tmp_path / "p.jsonl", own_format())


def test_tables_go_to_standard_output_and_warnings_to_standard_error(run, tmp_path):
    outcome = run("score", "sqa3d", save(tmp_path / "p.jsonl", own_format()[:2]))
    assert outcome.status == 0
    assert "50.00" in outcome.stdout
    assert "Signature: benchmark:sqa3d" in outcome.stdout
    assert "2 of 4 items have no prediction" in outcome.stderr


def test_only_the_main_metrics_are_printed_unless_all_are_asked_for(run, file):
    def printed(*flags):
        first_words = {
            line.split()[0] for line in run("score", "sqa3d", file, *flags).stdout.splitlines() if line
        }
        return first_words & every

    every = set(run("score", "sqa3d", file, "--json").json["metrics"])
    assert printed() == {"em", "em_refined"} and {"bleu4", "cider"} < printed("--all-metrics") == every


def test_the_result_file_extends_the_json_document(run, file, tmp_path):
    flags = ("--json", "--model", "mine", "--context", "blind", "--extract", "answer")
    document = run("score", "sqa3d", file, "-o", tmp_path / "r.json", *flags).json
    assert document["counts"] == {"items": 4, "predicted": 4, "missing": 0, "unparsed": 0}
    assert "context:blind" in document["signature"]
    result = json.loads((tmp_path / "r.json").read_text())
    assert document.items() <= result.items()
    assert (result["model"], [item["reply"] for item in result["items"]]) == ("mine", list(ANSWERS.values()))


def test_shards_give_the_one_file_result(run, file, tmp_path):
    shards = [save(tmp_path / f"{n}.jsonl", own_format()[n::2]) for n in (1, 0)]
    assert (
        run("score", "sqa3d", *shards, "--partial", "--json").json
        == run("score", "sqa3d", file, "--json").json
    )


def test_partial_and_subset_show_in_the_signature(run, file, tmp_path):
    partial = run(
        "score", "sqa3d", save(tmp_path / "two.jsonl", own_format()[:2]), "--partial", "--json"
    ).json
    assert partial["metrics"]["em"]["value"] == 100
    assert "subset:2-" in partial["signature"]
    assert partial == run("score", "sqa3d", file, "--subset", ",".join(list(ANSWERS)[:2]), "--json").json


@pytest.mark.slow
def test_all_protocols_side_by_side(run, tmp_path):
    path = save(tmp_path / "p.json", {item_id: answer.title() for item_id, answer in ANSWERS.items()})
    protocols = run("score", "sqa3d", path, "--protocol", "all", "--json").json["protocols"]
    assert protocols["leo"] == run("score", "sqa3d", path, "--json").json
    assert [protocols[name]["metrics"]["em"]["value"] for name in ("leo", "sqa3d_strict")] == [75, 0]
    assert run("score", "sqa3d", path, "--protocol", "all").stdout.split()[:7] == ["metric", *protocols]


def test_a_split_without_answers_gets_a_submission(run, data, tmp_path):
    write_scanqa(data, [item[:3] for item in SCANQA], "test_w_obj")
    path = save(tmp_path / "p.json", {item[0]: ["a", "b"] for item in SCANQA})
    outcome = run("score", "scanqa", path, "--split", "test_w_obj", "-o", tmp_path / "upload.json", "--json")
    assert outcome.json["metrics"] == {}
    assert [record["answer_top10"] for record in json.loads((tmp_path / "upload.json").read_text())] == [
        ["a", "b"]
    ] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "Cannot read absent.json"),
        (["{folder}"], "is a folder"),
        (["{file}", "-o", "{file}"], "would overwrite"),
        (["{file}", "--protocol", "all", "-o", "{folder}/r.json"], "one protocol"),
        (["{file}", "--protocol", "loe"], "Choose from: leo"),
        (["{file}", "--parital"], "--partial"),
        (["{file}", "--epoch", "2"], "Only a host's log"),
        (["{file}", "--prediction-field", "guess"], "no field guess"),
    ],
)
def test_bad_input_exits_with_2(run, file, arguments, message):
    outcome = run("score", "sqa3d", *(word.format(file=file, folder=file.parent) for word in arguments))
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr


@pytest.mark.slow
def test_the_real_damaged_file(run, reference_data):
    name = "llava-3d-7b-scanqa_answer_val.json"
    command = ("score", "scanqa", reference_data / "predictions" / name, "--data-dir", reference_data)
    assert "line 149 is damaged" in run(*command).stderr
    document = run(*command, "--skip-damaged", "--partial", "--protocol", "real3dqa", "--json").json
    expected = json.loads((reference_data / "golden/expected.json").read_text())["real_model_outputs"][name]
    assert document["counts"]["items"] == expected["n"]
    assert document["metrics"]["em"]["value"] == pytest.approx(expected["leo"]["em"], abs=1e-6)


def test_leos_real_rotation_files(run, reference_data):
    files = sorted((reference_data / "predictions").glob("leo_real3dqa_rotation_*"))
    metrics = run("score", "real3dqa_rotation", *files, "--inline-references", "--json").json["metrics"]
    assert [round(metrics[name]["value"], 1) for name in ("p1", "p2", "p3", "vrs")] == [31.9, 4.3, 0, 9.0]


def test_many_parts_get_a_row_each_and_empty_metrics_are_hidden(capsys):
    scores = {"em": Estimate(50.0, n=4), "over_nothing": Estimate(None)}
    parts = {f"a_rather_long_type_{number}": {"em": Estimate(25.0, n=2)} for number in range(8)}
    print_report(Report("sqa3d", {}, {}, {}, scores, {"type": parts}))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert all([part, "25.00", "2"] in lines for part in parts)
    assert not any("over_nothing" in line for line in lines)
