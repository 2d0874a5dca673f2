import copy
import math
import pickle

import numpy as np
import pytest

import spatial_evals
from spatial_evals import Accumulator, SpatialEvalsError
from support.grounding import SCENES, cube, write_grounding
from support.lines import write_lines

ANSWERS = {
    f"{scene}_{ann_id}": boxes
    for scene, width in zip(SCENES, (1.0, 0.4, 0.1), strict=True)
    for ann_id, boxes in enumerate([[], [cube(2, width)], [cube(0, width)]])
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_grounding(tmp_path_factory.mktemp("data"))


@pytest.fixture
def accumulator(data):
    return Accumulator("multi3drefer", data_dir=data)


def test_batches_give_the_offline_report(accumulator, data):
    assert accumulator.ids == list(ANSWERS)
    for item_id in reversed(ANSWERS):
        accumulator.update([item_id], [np.array(ANSWERS[item_id]).reshape(-1, 2, 3)])
    assert (
        accumulator.report().to_dict()
        == spatial_evals.score("multi3drefer", ANSWERS, data_dir=data).to_dict()
    )
    scores = accumulator.compute()
    assert scores["mt_0.25"] == pytest.approx(400 / 9) and math.isnan(scores["zt_wo_d"])


def test_columns_may_be_arrays(data):
    accumulator = Accumulator("nr3d", data_dir=data)
    accumulator.update(np.arange(4), np.array([0, 1, 2, 0]))
    assert accumulator.compute()["all"] == 75 and accumulator.missing_ids == list("45678")
    accumulator.reset()
    assert math.isnan(accumulator.compute()["all"])


def test_a_buffer_may_be_reused(accumulator):
    buffer = [cube(2)]
    accumulator.update({f"{SCENES[0]}_1": buffer})
    buffer[0][1][0] = 99
    assert accumulator.compute()["all_0.5"] == 100


def test_a_repeat_counts_once_and_a_changed_one_warns(accumulator, caplog):
    accumulator.update([f"{SCENES[0]}_0"] * 2 + [f"{SCENES[0]}_1"], [[], [], []])
    assert not caplog.text
    accumulator.update({f"{SCENES[0]}_0": [cube(0)]})
    assert accumulator.compute()["all_0.5"] == 50 and "reset()" in caplog.text


def test_a_second_epoch_without_a_reset_gets_no_score(accumulator):
    accumulator.update(ANSWERS)
    accumulator.update(ANSWERS | {f"{SCENES[0]}_0": [cube(0)]})
    with pytest.raises(SpatialEvalsError, match="9 of 9 items"):
        accumulator.compute()


def test_strict_mode_needs_every_item_and_one_answer_for_each(data):
    accumulator = Accumulator("multi3drefer", data_dir=data, strict=True)
    accumulator.update({f"{SCENES[0]}_0": []})
    with pytest.raises(SpatialEvalsError, match="8 of 9 items"):
        accumulator.compute()
    with pytest.raises(SpatialEvalsError, match="different prediction"):
        accumulator.update({f"{SCENES[0]}_0": [cube(0)]})
    accumulator.update(ANSWERS)
    assert accumulator.compute()["zt_w_d"] == 100


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (({f"{SCENES[0]}_0": [], "other": []},), "no item 'other'"),
        (({f"{SCENES[0]}_0": [], f"{SCENES[0]}_1": np.zeros((1, 2, 3))},), "flat"),
        (([f"{SCENES[0]}_0"], []), "1 ids but 0"),
        ((f"{SCENES[0]}_0", []), "Give a mapping"),
    ],
)
def test_a_faulty_batch_is_refused_whole(batch, message, accumulator):
    with pytest.raises(SpatialEvalsError, match=message):
        accumulator.update(*batch)
    assert accumulator.missing_ids == accumulator.ids


def test_malformed_boxes_may_count_as_wrong(data):
    accumulator = Accumulator("multi3drefer", data_dir=data, malformed="wrong")
    accumulator.update({f"{SCENES[0]}_0": np.full((1, 2, 3), np.nan)})
    assert (accumulator.report().counts["unparsed"], accumulator.compute()["zt_w_d"]) == (1, 0)


def test_shards_merge_after_pickling(accumulator, data):
    shards = [Accumulator("multi3drefer", data_dir=data, shard=f"{index}/2", strict=True) for index in (0, 1)]
    for shard in shards:
        shard.update({item_id: ANSWERS[item_id] for item_id in shard.ids})
    accumulator.update(ANSWERS)
    merged = copy.deepcopy(shards[0]).merge(pickle.loads(pickle.dumps(shards[1])))
    assert merged.report().metrics == accumulator.report().metrics
    assert len(shards[0].ids) < len(merged.ids)
    with pytest.raises(SpatialEvalsError, match="another benchmark"):
        merged.merge(Accumulator("vigil3d", data_dir=data))


def test_detections_come_as_arrays(tmp_path):
    truth = write_lines(
        tmp_path / "truth.jsonl", [{"scene_id": "a", "targets": [{"label": 2, "box": cube(0)}]}]
    )
    accumulator = Accumulator("scannet_detection", ground_truth=truth)
    found = {
        "boxes": np.array([cube(0), cube(1)]),
        "labels": np.array([2, 2]),
        "scores": np.array([0.1, 0.9]),
    }
    accumulator.update({"a": found})
    assert accumulator.compute()["mean_ap_macro_avg_0.5"] == 50
