"""Against the scores of each project's own scorer."""

import gzip
import json

import pytest

import spatial_evals
from spatial_evals.scorers.captions import scorer
from spatial_evals.scorers.captions.engine import Engine
from spatial_evals.scorers.memo import memoised

pytestmark = pytest.mark.slow

ENDINGS = {"0.25": "_0.25", "0.5": "_0.5", "ungated": ""}
_METEOR = memoised(Engine.meteor_counts)


@pytest.fixture
def folder(reference_data, monkeypatch):
    # The files hold the same captions, so each is aligned once.
    monkeypatch.setattr(scorer.Engine, "meteor_counts", staticmethod(lambda a, r: _METEOR(a, tuple(r))))
    return reference_data / "scan2cap"


def assert_matches(folder, report, source, case, ending=None):
    expected = json.loads((folder / "expected.json").read_text())[source][case]
    ending = ENDINGS[case] if ending is None else ending
    assert report.counts["items"] == expected.pop("n")
    assert {name: report[name + ending] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("protocol", ["chatscene", "video3d", "leo", "scan2cap"])
def test_plain_predictions(folder, protocol):
    field = "tokenised" if protocol == "scan2cap" else "prediction"
    options = {"data_dir": folder, "protocol": protocol}
    report = spatial_evals.score("scan2cap", folder / "predictions.jsonl", prediction_field=field, **options)
    for case in ENDINGS:
        assert_matches(folder, report, protocol, case)
    assert (report.counts["missed_0.25"], report.counts["missed_0.5"]) == (340 - 302, 340 - 253)
    assert report.metrics["cider_0.5"].low < report["cider_0.5"] < report.metrics["cider_0.5"].high

    with gzip.open(folder / "items.jsonl.gz", "rt") as file:
        expected = {row["id"]: row for row in map(json.loads, file) if row["protocol"] == protocol}
    for name in ("cider", "rouge_l", "meteor"):
        found = {item.id: item.statistics[f"{name}_0.5"] for item in report.items}
        assert found == pytest.approx({key: row[name] for key, row in expected.items()}, abs=1e-6)

    nothing = [{"id": key, "prediction": "", "box": None} for key in expected]
    assert_matches(
        folder, spatial_evals.score("scan2cap", nothing, **options), protocol, "all_missed", "_0.5"
    )


@pytest.mark.parametrize(
    ("name", "protocol", "source", "cases"),
    [
        ("proposals.json", "scan2cap", "vote2cap_proposals", ["0.25", "0.5"]),
        ("native/vote2cap.pred_val.json.gz", "scan2cap", "vote2cap_proposals", ["0.5"]),
        ("native/leo.results.json.gz", "leo", "leo", ["0.5"]),
        ("native/video3d.jsonl.gz", "video3d", "video3d", ["0.5"]),
        ("native/chatscene.preds.json.gz", "chatscene", "chatscene", ["0.25", "0.5"]),
    ],
)
def test_other_tools_files(folder, name, protocol, source, cases):
    locs = {"locs": folder / "native/chatscene.locs.json.gz"} if protocol == "chatscene" else {}
    told = {"threshold": 0.5} if len(cases) == 1 else locs
    report = spatial_evals.score("scan2cap", folder / name, data_dir=folder, protocol=protocol, **told)
    for case in cases:
        assert_matches(folder, report, source, case)
    assert (report["cider_0.25"] is None) == ("hits:decided-0.5" in report.signature) == (len(cases) == 1)


def test_video3d_with_the_references_that_it_wrote(folder):
    path = folder / "native/video3d.jsonl.gz"
    report = spatial_evals.score(
        "scan2cap", path, data_dir=folder, protocol="video3d", inline_references=True, threshold=0.5
    )
    assert_matches(folder, report, "video3d", "0.5_stale_references", "_0.5")
    assert "87 misses carry another object's references" in report.warnings[0]
