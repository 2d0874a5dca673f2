import gzip
import json
from collections import Counter

import pytest

from spatial_evals.errors import InputError
from spatial_evals.evaluation import Evaluation
from support import scans


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("sqa3d", {"what": 1147, "is": 652, "how": 465, "can": 338, "which": 351, "others": 566}),
        (
            "scanqa",
            {"Place": 963, "Number": 224, "Color": 838, "Object nature": 358, "Object": 1478, "Other": 814},
        ),
    ],
)
def test_question_types_have_the_published_counts(reference_data, name, types):
    assert Counter(item.tags["type"] for item in Evaluation(name, data_dir=reference_data).items) == types


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "split"), [("sqa3d", "val"), ("scanqa", "test_w_obj"), ("scanqa", "test_wo_obj")]
)
def test_splits_have_the_published_sizes(reference_data, name, split):
    evaluation = Evaluation(name, split=split, data_dir=reference_data)
    assert len(evaluation.items) == evaluation.entry.splits[split].items


def test_files_as_people_save_them_give_the_same_items(tmp_path):
    scans.write_sqa3d(tmp_path)
    clean = Evaluation("sqa3d", data_dir=tmp_path)
    items, signature = clean.items, clean.signature
    path = tmp_path / "sqa3d" / "v1_balanced_sqa_annotations_test_scannetv2.json"
    rows = [
        row | {"question_id": str(row["question_id"])} for row in json.loads(path.read_text())["annotations"]
    ]
    text = json.dumps({"annotations": rows[::-1]}, indent=1, sort_keys=True).replace("\n", "\r\n")
    path.with_suffix(".json.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    path.unlink()
    saved = Evaluation("sqa3d", data_dir=tmp_path)
    assert saved.items == items
    assert saved.signature != signature


def test_rotations_are_adjacent_whatever_the_files_order_and_ids(tmp_path):
    scans.write_real3dqa(tmp_path)
    expected = Evaluation("real3dqa_rotation", data_dir=tmp_path).items
    assert [item.id[12:] for item in expected[:8]] == ["", "01", "02", "03"] * 2
    path = tmp_path / "real3dqa" / "rotation_90.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text(
        "\n".join(json.dumps(row | {"question_id": int(row["question_id"][:-2])}) for row in rows[::-1])
    )
    assert Evaluation("real3dqa_rotation", data_dir=tmp_path).items == expected
    path.write_bytes(path.with_name("rotation_180.jsonl").read_bytes())
    with pytest.raises(InputError, match="90 degree file"):
        _ = Evaluation("real3dqa_rotation", data_dir=tmp_path).items


def test_a_real3dqa_pose_in_an_unknown_form_counts_as_absent(tmp_path, caplog):
    path = scans.write_data_folder(tmp_path) / "real3dqa" / "debiased_test.jsonl"
    rows = [json.loads(line) | {"rotation": {"yaw": 1.5}} for line in path.read_text().splitlines()]
    path.write_text("\n".join(map(json.dumps, rows)))
    assert "|poses:sqa3d-2-" in Evaluation("real3dqa", data_dir=tmp_path).signature
    assert caplog.text.count("poses that cannot be read") == 1
