"""Python models, saved results and plain files give one audit."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from spatial_evals import Evaluation, SpatialEvalsError, audit, evaluate, load_result, score
from spatial_evals.analysis.audit.findings import audits_in
from spatial_evals.analysis.audit.roles import FLAGGED
from support.blocks import from_points
from support.lines import write_lines
from support.twin_models import reader

pytestmark = pytest.mark.slow

MODEL = """
from pathlib import Path
from support.twin_models import reader

def model(requests):
    with Path(__file__).with_suffix(".calls").open("a") as calls:
        print(len(requests), file=calls)
    return [reader(request) for request in requests]
"""
FINDINGS = (
    "items",
    "scores",
    "gains",
    "twin_lift",
    "skills",
    "mirror_lift",
    "ladder",
    "uses_scene",
    "uses_geometry",
    "conclusion",
)


def findings(document):
    return {key: document[key] for key in FINDINGS}


def test_a_model_file_is_batched_and_asked_anew(blocks, run, tmp_path):
    (file := tmp_path / "mine.py").write_text(MODEL)
    flags = ["--model", f"{file}:model", "--batch-size", 8, "--budget", 120, "--log-dir", tmp_path, "--json"]

    def calls():
        return list(map(int, file.with_suffix(".calls").read_text().split()))

    planned = run("audit", blocks(), *flags, "--dry-run").json
    assert planned["input_tokens"] > 0 == planned["images"] and not file.with_suffix(".calls").exists()
    first = run("audit", "blocks", *flags).json
    assert max(calls()) == 8 and sum(calls()) == (sent := sum(planned["requests"].values())) <= 120
    assert first["uses_geometry"] is True and first["twin_lift"].keys() == first["mirror_lift"].keys()
    assert first["skills"]["height"].keys() == {*first["twin_lift"], "verdict"}
    assert run("audit", "blocks", *flags).json == first and sum(calls()) == 2 * sent
    assert findings(audit("blocks", reader, budget=120).to_dict()) == findings(first)


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("def other(request): ...", [], "It defines: other"),
        ("import nothing_at_all", [], "line 1 raised ModuleNotFoundError"),
        ("def model(request):\n    return 1 / 0", [], "line 2 raised ZeroDivisionError"),
        ("", ["--max-tokens", 5], "--max-tokens is for Inspect's models"),
        ("", ["--control", "turned"], "Leave out --control"),
    ],
)
def test_a_model_file_that_cannot_run_is_a_plain_error(source, flags, message, blocks, run, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    outcome = run(
        "audit", blocks(scenes=3), "--model", f"{tmp_path}/mine.py:model", "--log-dir", tmp_path, *flags
    )
    assert outcome.status == 2 and message in outcome.stderr


def test_saved_runs_give_the_same_audit(blocks, run, tmp_path):
    found = audit(blocks(), reader, budget=120)
    paths = found.save(tmp_path / "runs")
    assert findings(run("audit", "blocks", *paths, "--json").json) == findings(found.to_dict())
    assert "already holds an audit" in run("audit", "blocks", *paths, "-o", tmp_path / "runs").stderr
    (again,) = audits_in({path.name: load_result(path) for path in paths})
    assert findings(again.to_dict()) == findings(found.to_dict())
    assert json.loads(json.dumps(found.to_dict())) == found.to_dict()


def test_saved_runs_keep_the_viewer_that_was_audited(blocks, tmp_path):
    found = audit(blocks(scenes=6), reader, viewer="relative", pairs=8)
    again = audit("blocks", results=sorted(found.save(tmp_path / "runs")))
    assert findings(again.to_dict()) == findings(found.to_dict()) and "pose" in again.scores


def test_plain_predictions_take_the_role_of_their_flag(blocks, run, tmp_path):
    found, files = audit(blocks(), reader, pairs=48), {}
    for role, report in found.reports.items():
        rows = [{"id": item.id, "prediction": item.prediction.reply} for item in report.items]
        write_lines(files.setdefault(role, tmp_path / f"{role}.jsonl"), rows)
    flags = [part for role in files if role in FLAGGED for part in (f"--{role}", files[role])]
    plain = run("audit", "blocks", files["scene"], *flags, "--pairs", 48, "--partial", "--json").json
    assert all(plain[key] == found.to_dict()[key] for key in ("gains", "skills", "uses_geometry", "stable"))

    # Scored without its control, a mirrored run was held to the wrong references.
    mirrored = audit("blocks", results=files["scene"], mirrored=score("blocks", files["mirrored"]))
    assert (mirrored.scores["mirrored"].value, mirrored.mirror_lift.value) == (100, 100)
    assert mirrored.uses_geometry is mirrored.uses_scene is None

    files["scrambled"].write_text("".join(files["scrambled"].read_text().splitlines(keepends=True)[:24]))
    given = {"results": files["scene"], "scrambled": files["scrambled"]}
    assert "8 of 32 items have no prediction" in audit("blocks", **given).skipped["scrambled"]
    assert audit("blocks", **given, partial=True).gains["scrambled"].n == 24


@pytest.mark.parametrize("source", ["blocks", "rooms"])
@pytest.mark.parametrize("is_bare", [False, True])
def test_replies_to_exported_twins_decide(source, is_bare, blocks, run, tmp_path):
    evaluate(blocks(scenes=3), reader).save(true := tmp_path / "true.json")
    run("export", "twins", "--source", source, "--pairs", 24, "-o", path := tmp_path / "twins.jsonl")
    rows, items = path.read_text().splitlines(), Evaluation("twins", source=source, pairs=24).items
    kept = ({"id": item.id} if is_bare else json.loads(row) for row, item in zip(rows, items, strict=True))
    write_lines(path, [row | {"prediction": i.references[0]} for row, i in zip(kept, items, strict=True)])
    found = run("audit", "blocks", true, "--twins", path, *["--pairs", 24] * is_bare, "--json").json
    assert (found["uses_geometry"], found["twin_lift"]["n"], found["stable"]) == (True, 24, None)
    assert ("generated rooms" in found["conclusion"]) == (source == "rooms")


@pytest.mark.parametrize("is_bare", [False, True])
def test_replies_to_twins_that_were_exported_with_directions_decide_nothing(is_bare, blocks, run, tmp_path):
    evaluate(blocks(scenes=3), reader, viewer="relative").save(true := tmp_path / "true.json")
    flags = ["--pairs", 24, "--context", "graph", "--viewer", "relative"]
    run("export", "twins", "--source", "blocks", *flags, "-o", path := tmp_path / "twins.jsonl")
    rows, items = path.read_text().splitlines(), Evaluation("twins", source="blocks", pairs=24).items
    kept = ({"id": item.id} if is_bare else json.loads(row) for row, item in zip(rows, items, strict=True))
    write_lines(path, [row | {"prediction": i.references[0]} for row, i in zip(kept, items, strict=True)])
    found = run("audit", "blocks", true, "--twins", path, *flags * is_bare, "--json").json
    assert (found["uses_geometry"], found["twin_lift"]["value"]) == (None, 100)


def test_the_advice_for_a_part_of_an_export_can_be_followed(blocks, run, tmp_path):
    evaluate(blocks(scenes=3), reader).save(true := tmp_path / "true.json")
    run("export", "twins", "--pairs", 8, "-o", export := tmp_path / "export.jsonl")
    rows = [json.loads(line) | {"prediction": "left"} for line in export.read_text().splitlines()]
    write_lines(replies := tmp_path / "replies.jsonl", rows[:8])
    refused = run("audit", "blocks", true, "--twins", replies).stderr
    assert "answer 8 of 16 items" in refused and f"score twins {replies} --export FILE -o RESULT" in refused
    run("score", "twins", replies, "--export", export, "-o", result := tmp_path / "result.json")
    assert run("audit", "blocks", true, "--twins", result, "--json").json["twin_lift"]["n"] == 4


def test_a_run_cannot_take_a_role_that_it_did_not_have(blocks):
    true, turned = evaluate(blocks(scenes=3), reader), evaluate("blocks", reader, control="turned")
    for wrong, message in ((true, "on the true scenes"), (turned, "as a turned run")):
        with pytest.raises(SpatialEvalsError, match=message):
            audit("blocks", results=true, mirrored=wrong)


def test_failed_calls_that_cost_the_verdict_fail_the_command(blocks, run, tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "model = lambda r: 1 / 0 if r.id.startswith('twin') and 'low' in r.question.text else 'left'"
    )
    flags = ["--model", f"{file}:model", "--log-dir", tmp_path, "--json", "-o", tmp_path / "runs"]
    flags += ["--pairs", 16]
    outcome = run("audit", blocks(scenes=3), *flags)
    assert outcome.status == 2 and "In the twins run, calls failed" in outcome.stderr
    found = json.loads(outcome.stdout)
    assert found["uses_geometry"] is None and "twins" not in found["runs"]
    assert "--pairs 0" in outcome.stderr and "--export" not in outcome.stderr
    assert run("audit", "blocks", "--model", f"{file}:model", "--log-dir", tmp_path, "--pairs", 0).status == 0
    assert run("audit", "blocks", *flags, "--keep-going").status == 0
    assert run("audit", "blocks", *(tmp_path / "runs").glob("*.json")).status == 0


def exported(run, path, *flags):
    run(
        "export", "blocks", "--context", "points", "--geometry", "boxes", "--n-points", 99, *flags, "-o", path
    )
    return list(map(json.loads, path.read_text().splitlines()))


def test_a_model_of_exported_clouds_is_audited_from_its_lines(blocks, run, tmp_path):
    name, files = blocks(scenes=8, headings=[90]), {}
    for control in ("none", "scrambled", "mirrored"):
        files[control] = tmp_path / f"{control}.jsonl"
        for row in (rows := exported(run, files[control], "--control", control, "--opaque-ids")):
            question = SimpleNamespace(pose=SimpleNamespace(**row["pose"]))
            row["prediction"] = from_points(
                SimpleNamespace(points=np.load(tmp_path / row["points"]), question=question)
            )
        write_lines(files[control], rows)
    roles = ["--scrambled", files["scrambled"], "--mirrored", files["mirrored"]]
    outcome = run("audit", name, files["none"], *roles, "--json")
    assert outcome.json["uses_geometry"] is None and outcome.json["mirror_lift"]["value"] == 100
    assert not outcome.stderr
    mixed = run("audit", name, files["none"], "--mirrored", files["scrambled"])
    assert mixed.status == 2 and "exported with the control scrambled" in mixed.stderr


def test_a_swapped_line_is_not_taken_for_the_same_question_in_the_room_shown(blocks, run, tmp_path):
    blocks(scenes=3, headings=[90])
    rows = exported(run, path := tmp_path / "swapped.jsonl", "--control", "swapped")
    write_lines(path, [row | {"prediction": f"q{at}"} for at, row in enumerate(rows)])
    report = score("blocks", path, control="swapped")
    assert [item.prediction.reply for item in report.items] == ["q0", "q1", "q2"]
    assert not any("scene" in warning for warning in report.warnings)
