"""Models whose abilities are known, on one set of twins. benchmarks/audit.py does this for 200 sets."""

import random
from dataclasses import replace

import pytest

from spatial_evals import Evaluation, Reply, Report
from spatial_evals.analysis.audit.twins import Twins
from spatial_evals.report import measure
from spatial_evals.runs.request import request_for
from support.blocks import write_blocks
from support.twin_models import mostly_right, reading_only, without_geometry

pytestmark = pytest.mark.slow


def weighed(twins, replies):
    predictions = [twins.predict(Reply(i.id, reply)) for i, reply in zip(twins.items, replies, strict=True)]
    metrics = dict.fromkeys(metric.name for metric in twins.metrics)
    report = Report("twins", twins.options, twins.fixed_fields, {}, metrics, {})
    return Twins(replace(report, items=measure(twins.scorers, twins.items, predictions)))


@pytest.mark.parametrize("source", ["rooms", "sqa3d", "folder"])
def test_each_model_is_shown_the_skills_that_it_has(source, request, tmp_path):
    write_blocks(tmp_path)
    where = {"scenes_dir": tmp_path / "scenes"} if source == "folder" else {"source": source}
    data_dir = request.getfixturevalue("reference_data") if source == "sqa3d" else None
    twins = Evaluation("twins", pairs=160, extract="none", data_dir=data_dir, **where)
    requests = [request_for(twins, item) for item in twins.items]

    true_scenes = map(twins.scenes.rooms.get, {item.room for item in twins.items})
    for name, model in without_geometry(0, true_scenes).items():
        assert weighed(twins, map(model, requests)).geometry_rung().verdict is not True, name
    model = mostly_right(0, {item.id: item.references[0] for item in twins.items})
    assert weighed(twins, map(model, requests)).geometry_rung().verdict
    own = {"heights": "height", "distances": "distance", "bearings": "direction"}
    for what, skill in own.items():
        skills = weighed(twins, map(reading_only(what), requests)).skills
        assert [name for name in own.values() if skills[name].verdict] == [skill]


def test_a_coin_rarely_passes_within_one_scene(tmp_path):
    write_blocks(tmp_path, scenes=1)
    twins = Evaluation("twins", pairs=48, extract="none", scenes_dir=tmp_path / "scenes")
    offered = [item.question.details["possible_answers"] for item in twins.items]
    runs = (weighed(twins, map(random.Random(seed).choice, offered)) for seed in range(200))
    assert sum(run.geometry_rung().verdict is True for run in runs) <= 14


@pytest.mark.parametrize(("pairs", "verdict"), [(5, None), (6, True)])
def test_the_test_is_exact(pairs, verdict):
    twins = Evaluation("twins", pairs=pairs, skills="height")
    found = weighed(twins, [item.references[0] for item in twins.items])
    assert (found.pooled.difference.p_value, found.geometry_rung().verdict) == (2 / 2**pairs, verdict)
