import json

import pytest
from scipy.stats import spearmanr

from support.layouts import document, thing, write_scene
from support.lines import write_lines, write_predictions
from support.study import scanqa_folder

pytestmark = pytest.mark.slow

RATINGS = {"q0": 5, "q1": 4.5, "q2": 4, "q3": 1, "q4": 2, "q5": 2}
RHO = 100 * spearmanr([1, 1, 0, 0, 1, 0], list(RATINGS.values()))[0]


@pytest.fixture
def correlate(run, tmp_path):
    answers = {f"q{n}": f"thing {n}" if n in (0, 1, 4) else "no" for n in range(8)}
    file, result = write_predictions(tmp_path / "a.jsonl", answers), tmp_path / "result.json"
    run("score", "scanqa", file, "--data-dir", scanqa_folder(tmp_path / "data", 8), "-o", result)
    (tmp_path / "data/scanqa/ScanQA_v1.0_val.json").unlink()

    def correlated(text, *flags):
        (tmp_path / "ratings").write_text(text)
        return run("correlate", result, tmp_path / "ratings", *flags)

    return correlated


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RATINGS),
        "\n".join(json.dumps({"question_id": key, "human": value}) for key, value in RATINGS.items()),
        "\ufeffRating;ID\r\n5;q0\r\n4,5;q1\r\n4;q2\r\n1;q3\r\n2;q4\r\n2;q5\r\n;q6\r\n",
        "id,rater,rating\nq0,a,5\nq1,a,4\nq2,a,4\nq3,a,1\nq4,a,1\nq5,a,2\nq1,b,5\nq4,b,3\n",
    ],
)
def test_every_form_of_ratings_gives_scipy_s_rho(correlate, text):
    metrics = correlate(text, "--json").json["metrics"]
    for name in ("em", "bleu1", "rouge_l"):
        assert (metrics[name]["value"], metrics[name]["n"]) == (pytest.approx(RHO), 6)


def test_the_table_and_constant_ratings(correlate):
    assert f"{RHO:.2f}" in correlate(json.dumps(RATINGS), "--metric", "em").stdout
    outcome = correlate(json.dumps(dict.fromkeys(RATINGS, 3)), "--json")
    assert outcome.json["metrics"]["em"]["value"] is None and "undefined" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,rating\nq0,good", [], "line 2: rating must be a number"),
        ("id,rating\nq0,nan", [], "must be a number"),
        ("id,rating\nq99,1", [], "q99"),
        ("id,rating\nq0,1\nq1,2", [], "at least 3"),
        ("id,rating,score\nq0,1,2", [], "--rating-field"),
        ("[]", [], "no records"),
        (json.dumps(RATINGS), ["--metric", "cidre"], "Did you mean 'cider'"),
    ],
)
def test_bad_input(correlate, text, flags, message):
    outcome = correlate(text, *flags)
    assert (outcome.status, message in outcome.stderr) == (2, True), outcome.stderr


def test_a_metric_that_only_some_items_have_is_correlated_over_those(run, tmp_path):
    replies = {f"bedroom_s{n}": document([thing("bed", (-1.5 + n // 2, 1.5, 0.5))]) for n in range(4)}
    replies["bedroom_s4"] = "No idea."
    for scene_id in replies:
        write_scene(tmp_path, scene_id)
    file, result = write_predictions(tmp_path / "a.jsonl", replies), tmp_path / "result.json"
    run("score", "ideal_bench", file, "--data-dir", tmp_path, "-o", result)
    (tmp_path / "ratings").write_text(json.dumps(dict(zip(replies, [5, 5, 2, 2, 1], strict=True))))
    outcome = run("correlate", result, tmp_path / "ratings", "--metric", "pa", "--json")
    assert (outcome.json["metrics"]["pa"]["value"], outcome.json["metrics"]["pa"]["n"]) == (100, 4)
    assert "left out" in outcome.stderr


def test_per_item_caption_scores_rank_as_pycocoevalcap_s(run, reference_data, tmp_path):
    folder = reference_data / "objects/objaverse_caption"
    result = tmp_path / "result.json"
    run(
        "score",
        "objaverse_caption",
        folder / "predictions_gpt-4o.json",
        "--data-dir",
        folder.parent,
        "-o",
        result,
    )
    lines = (folder / "per_item.jsonl").read_text().splitlines()[:100]
    ratings = write_lines(tmp_path / "ratings.jsonl", map(json.loads, lines))
    metrics = run("correlate", result, ratings, "--rating-field", "CIDEr", "--json").json["metrics"]
    assert metrics["cider"]["value"] == pytest.approx(100, abs=0.01)
