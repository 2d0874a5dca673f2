import gzip
import json
import shutil

import pytest

from spatial_evals import SpatialEvalsError, score
from support.predictions import save

# Two groups. The first is right at every heading and the second only at 0 degrees.
RIGHT = {"1001": [0, 1, 2, 3], "1002": [0]}
TRUTH = ["left", "front", "right", "back"]


def rotation_files(folder, make_id):
    paths = []
    for turn, truth in enumerate(TRUTH):
        records = [
            {
                "question_id": make_id(base, turn),
                "scene_id": f"scene{base}_00",
                "response_gt": [truth],
                "response_pred": truth if turn in turns else "up",
            }
            for base, turns in RIGHT.items()
        ]
        paths.append(save(folder / f"rot{90 * turn}.json", records[:: -1 if turn % 2 else 1]))
    return sorted(paths)  # as a shell lists them: 0, 180, 270, 90


def released_id(base, turn):
    return f"{base}{turn:02d}" if turn else base


@pytest.mark.parametrize("inline", [True, False])
@pytest.mark.parametrize("make_id", [released_id, lambda *a: int(released_id(*a)), lambda base, turn: base])
def test_rotation_files_with_any_kind_of_id(data, tmp_path, make_id, inline):
    for turn, truth in enumerate(() if inline else TRUTH):
        text = {"situation": "I stand.", "question": "Where?", "answer": truth}
        rows = [{"question_id": released_id(b, turn), "scene_id": f"scene{b}_00", **text} for b in RIGHT]
        save(data / f"real3dqa/rotation_{90 * turn}.jsonl", rows)
    report = score("real3dqa_rotation", rotation_files(tmp_path, make_id), inline_references=inline)
    assert [report[name] for name in ("vrs", "p1", "p2", "p4")] == [62.5, 100, 50, 50]


def test_one_rotation_file_given_twice_does_not_stand_in_for_another(tmp_path):
    base, half, _, quarter = rotation_files(tmp_path, released_id)
    copy = shutil.copy(quarter, tmp_path / "copy.json")
    report = score("real3dqa_rotation", [base, quarter, half, copy], inline_references=True)
    assert (report["vrs"], report.counts["incomplete_groups"]) == (None, 2)


def test_the_signature_names_inline_references_whatever_the_order(data):
    shutil.rmtree(data)
    records = [{"id": n, "response_gt": [truth], "response_pred": "left"} for n, truth in enumerate(TRUTH)]
    report = score("sqa3d", records, inline_references=True)
    assert report["em"] == 25
    assert "data:inline-" in report.signature
    assert report.signature == score("sqa3d", records[::-1], inline_references=True).signature
    assert report.signature != score("sqa3d", records[1:], inline_references=True).signature


def test_inline_items_get_their_question_types():
    records = [{"instruction": "USER: How many beds? ASSISTANT:", "response_gt": ["2"], "response_pred": "2"}]
    assert score("sqa3d", records, inline_references=True).breakdown["type"]["how"]["em"].value == 100


def test_a_lone_reference_is_read_by_letter_only_under_the_protocol_that_does_so():
    records = [{"response_gt": "left", "response_pred": "right"}]
    assert score("real3dqa", records, inline_references=True, protocol="leo")["em_refined"] == 0
    with pytest.raises(SpatialEvalsError, match="Make it a list"):
        score("real3dqa", records, inline_references=True)
    quirk = score("real3dqa", records, inline_references=True, protocol="real3dqa")
    assert quirk["em_refined"] == 100
    assert "meaningless" in quirk.warnings[0]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"id": 1, "prediction": "a"}], "no response_gt"),
        ([{"id": 1, "pred": "a", "response_gt": [r]} for r in "ab"], "record 2: 1 occurred before"),
    ],
)
def test_refusals(records, message):
    with pytest.raises(SpatialEvalsError, match=message):
        score("sqa3d", records, inline_references=True)


def test_real3dqa_edge_cases_match_upstream(reference_data, tmp_path):
    # A repeated id is refused here, and an absent prediction is wrong, where upstream counts it right.
    stricter = {"prediction key missing": {"em": 0, "em_refined": 0}}
    cases = json.loads((reference_data / "golden/edge_cases.json").read_text())
    for case in cases:
        if case["metric"] == "scanreqa_relative" or "upstream_fails" in case["expected"]:
            continue
        name, files = (
            ("real3dqa_rotation", case["input"]) if case["metric"] == "vrs" else ("real3dqa", [case["input"]])
        )
        paths = [save(tmp_path / f"{'abcd'[n]}.json", file) for n, file in enumerate(files)]
        if any(len({str(r.get("question_id")) for r in file}) < len(file) for file in files):
            with pytest.raises(SpatialEvalsError, match="Conflicting duplicate"):
                score(name, paths, inline_references=True)
            continue
        report = score(name, paths, inline_references=True, credit_blanks=True)
        expected = stricter.get(case["name"], case["expected"])
        got = {key: report[key] for key in expected if key not in ("n", "groups")}
        assert got == pytest.approx({key: expected[key] for key in got}, abs=1e-6), case["name"]


@pytest.mark.slow
def test_golden_rotation_files_through_the_command(reference_data, run):
    golden = reference_data / "golden"
    expected = json.loads((golden / "expected.json").read_text())["sets"]["real3dqa.rotation"]["real3dqa"]
    files = sorted(golden.glob("real3dqa.rot*"))
    metrics = run(
        "score", "real3dqa_rotation", *files, "--inline-references", "--credit-blanks", "--json"
    ).json["metrics"]
    assert metrics["vrs"]["n"] == expected.pop("groups")
    assert {name: metrics[name]["value"] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "file"), [("sqa3d", "sqa3d_test.messy"), ("scanqa", "scanqa_val.messy")])
def test_golden_files_without_their_ids_join_on_text(reference_data, name, file):
    golden = reference_data / "golden"
    expected = json.loads((golden / "expected.json").read_text())["sets"][f"{file}.json"]["leo"]
    records = json.loads(gzip.decompress((golden / f"{file}.json.gz").read_bytes()))
    nameless = [record | {"source": "scannet", "question_id": None} for record in reversed(records)]
    for inline in (False, True):
        report = score(
            name,
            nameless,
            data_dir=reference_data,
            protocol="real3dqa",
            inline_references=inline,
            credit_blanks=True,
        )
        assert (report["em"], report["em_refined"]) == pytest.approx((expected["em"], expected["em_refined"]))
