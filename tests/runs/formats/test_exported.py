import csv
import json
import re
import shutil

import numpy as np
import pytest

from spatial_evals import Evaluation, SpatialEvalsError, audit, evaluate, score
from support import grounding, scans
from support.lines import read_lines, write_lines

pytestmark = pytest.mark.slow

FEW = {"sample": 24}


def export(run, path, name="rooms", **options):
    flags = [f"--{option}={value}" for option, value in options.items()]
    outcome = run("export", name, "-o", path, *flags)
    assert outcome.status == 0, outcome.stderr
    return read_lines(path)


def answered(run, folder, form, **options):
    """The export, and a file of perfect replies in a folder of its own."""
    rows = export(run, path := folder / "sent" / "prompts.jsonl", **options)
    truths = [item.references[0] for item in Evaluation("rooms", **options).items]
    replies = folder / "replies.jsonl"
    lines = []
    for row, truth in zip(rows, truths, strict=True):
        body = {"choices": [{"message": {"content": truth}, "finish_reason": "stop"}]}
        batch = {"id": "batch_1", "custom_id": row["id"], "response": {"status_code": 200, "body": body}}
        bare = {"id": row["id"], "prediction": truth}
        lines.append({"bare": bare, "batch": batch}.get(form, row | bare))
    if form == "table":
        with replies.open("w", newline="") as file:
            csv.writer(file).writerows([lines[0], *(line.values() for line in lines)])
    else:
        write_lines(replies, lines)
    return path, replies


@pytest.mark.parametrize("form", ["bare", "batch", "echo", "table"])
def test_replies_to_a_mirrored_export_need_no_flag_and_take_no_other(run, tmp_path, form):
    _, replies = answered(run, tmp_path, form, control="mirrored", seed=2)
    report = score("rooms", replies)
    assert report["accuracy"] == 100 and report.signature_fields["control"] == "mirrored"
    assert not any("name another" in warning for warning in report.warnings)
    for flags in ({"control": "none"}, {"control": "turned"}, {"context": "bev"}, {"seed": 0}):
        with pytest.raises(SpatialEvalsError, match="was exported with"):
            score("rooms", replies, **flags)
    with pytest.raises(SpatialEvalsError, match=r"viewer|other options"):
        score("rooms", replies, context="graph", viewer="relative")


@pytest.mark.parametrize("form", ["bare", "batch", "echo"])
@pytest.mark.parametrize(
    "options",
    [{"context": "points", "n_points": 9}, {"context": "blind"}, {"control": "swapped", "cot": True}],
)
def test_the_export_gives_the_signature_of_a_live_run(run, tmp_path, form, options):
    path, replies = answered(run, tmp_path, form, **options, **FEW)
    live = evaluate("rooms", lambda request: "left", **options, **FEW).signature
    found = run("score", "rooms", replies, "--export", path, "--json").json
    assert (found["signature"], found["metrics"]["accuracy"]["value"]) == (live, 100)
    assert form != "echo" or score("rooms", replies).signature == live
    assert run("score", "rooms", replies, "--export", path, "--context", "bev").status == 2


def test_bare_replies_beside_a_points_export_are_no_graph_run(run, tmp_path):
    path, replies = answered(run, tmp_path, "bare", context="points", n_points=9, **FEW)
    with pytest.raises(SpatialEvalsError, match=f"context points.*--export {path}"):
        score("rooms", replies, context="graph")
    assert score("rooms", replies, **FEW).signature_fields["context"] == "external"
    assert score("rooms", replies, context="points", n_points=9, **FEW)["accuracy"] == 100


def test_replies_to_another_export_are_refused(run, tmp_path):
    true, plain = answered(run, tmp_path / "true", "bare", **FEW)
    turned, hidden = answered(run, tmp_path / "turned", "bare", control="turned", **FEW)
    for replies, path in ((plain, turned), (hidden, true), ([plain, hidden], None)):
        with pytest.raises(SpatialEvalsError, match="not of one export"):
            score("rooms", replies, export=path)
    with pytest.raises(SpatialEvalsError, match="does not record"):
        score("rooms", plain, export=plain)


def test_shards_that_come_back_give_the_whole_run(run, tmp_path):
    parts = [answered(run, tmp_path / str(n), "echo", shard=f"{n}/2", control="mirrored")[1] for n in (0, 1)]
    assert score("rooms", parts).signature == Evaluation("rooms", control="mirrored").signature


def test_a_moved_export_keeps_its_files_and_its_items(run, tmp_path):
    (template := tmp_path / "mine.j2").write_text("{{ scene }} {{ situation }} {{ question }}")
    rows = export(
        run, tmp_path / "a" / "out.jsonl", context="points", n_points=9, limit=3, prompt_file=template
    )
    assert str(tmp_path) not in json.dumps(rows)
    (tmp_path / "a").rename(moved := tmp_path / "b")
    template.unlink()
    assert np.load(moved / rows[0]["points"]).shape == (9, 6)
    report = score("rooms", {row["id"]: "left" for row in rows[:2]}, export=moved / "out.jsonl")
    assert (report.counts["items"], report.counts["missing"]) == (3, 1)
    assert re.search("wording:template-[0-9a-f]{8}", report.signature)


def test_ids_of_other_objects_are_not_read_as_true_ones(run, tmp_path):
    data = grounding.write_grounding(tmp_path / "ground")
    table = shutil.copy(next((data / "scenes").iterdir()), tmp_path)
    rows = export(run, path := tmp_path / "out.jsonl", "scanrefer", data_dir=data, object_table=table)
    replies = {row["id"]: "1" for row in rows}
    assert "ground-truth" not in score("scanrefer", replies, export=path).signature
    shutil.move(table, moved := tmp_path / "ground" / "moved.json")
    with pytest.raises(SpatialEvalsError, match="--object-table"):
        score("scanrefer", replies, export=path)
    assert "ground-truth" not in score("scanrefer", replies, export=path, object_table=moved).signature


@pytest.mark.parametrize("options", [{"context": "blind"}, {"control": "turned"}, {"control": "scrambled"}])
@pytest.mark.parametrize("name", ["scanqa", "sqa3d", "real3dqa_rotation"])
def test_nothing_names_the_true_scan(run, tmp_path, name, options):
    data = scans.write_data_folder(tmp_path / "only_scene9000_00")
    options = options | {"data_dir": data}
    ids = [item.id for item in Evaluation(name, **options).items]
    options["subset"] = ",".join(ids)
    rows, seen = export(run, tmp_path / "out.jsonl", name, **options), []
    report = evaluate(name, lambda request: seen.append(request) or "left", **options)
    told = repr([rows, seen, [request.scene for request in seen]])
    assert not [text for text in ("scene900", *ids) if text in told]
    assert [row["id"] for row in rows] == [request.id for request in seen]
    assert all(re.fullmatch(r"[\w-]{1,64}", row["id"]) for row in rows)  # a batch API's custom_id
    assert "control" in options or not any("pose" in row for row in rows)
    again = score(name, {request.id: "left" for request in seen}, data_dir=data)
    assert [item.id for item in again.items] == [item.id for item in report.items] == ids


def test_an_audit_shows_the_scans_name_only_with_the_true_scene():
    seen = []
    audit("rooms", lambda request: seen.append(request) or "left", limit=8)
    named = [request for request in seen if "room-" in request.id + request.question.id]
    assert named and all(request.id.startswith(request.scene.id) for request in named)


def test_opaque_ids_are_the_same_in_every_run_or_off(run, tmp_path):
    true, turned = (
        export(run, tmp_path / c, control=c, limit=2, opaque_ids=True) for c in ("none", "turned")
    )
    assert [row["id"] for row in true] == [row["id"] for row in turned]
    (own,) = export(run, tmp_path / "own", context="blind", limit=1, opaque_ids=False)
    assert (own["id"], own["scene_id"]) == (Evaluation("rooms").items[0].id, "")
    _, replies = answered(run, tmp_path, "bare", control="mirrored", opaque_ids=True)
    with pytest.raises(SpatialEvalsError, match="--export"):
        score("rooms", replies)
    assert score("rooms", replies, control="mirrored")["accuracy"] == 100


def test_an_export_in_a_folder_beside_the_replies_is_heeded(run, tmp_path, monkeypatch):
    _, replies = answered(run, tmp_path, "bare", context="points", n_points=9, **FEW)
    (tmp_path / "back").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpatialEvalsError, match="context points"):
        score("rooms", replies.rename(tmp_path / "back" / "replies.jsonl"), context="graph", partial=True)


@pytest.mark.parametrize("form", ["bare", "batch"])
def test_items_that_an_export_never_asked_are_not_wrong(run, tmp_path, form):
    path, replies = answered(run, tmp_path, form, control="mirrored", **FEW)
    with pytest.raises(SpatialEvalsError, match="--export FILE"):
        score("rooms", replies)
    for flags in ({"export": path}, {"partial": True}, FEW):
        assert score("rooms", replies, **flags)["accuracy"] == 100


@pytest.mark.parametrize(
    ("name", "form", "remedy"),
    [
        ("scanrefer", "{}", {"answer": "ids"}),
        ("scanrefer", "The answer is {}.", {"answer": "ids"}),
        ("multi3drefer", "[{}]", {"answer": "ids"}),
        ("nr3d", "Answer: {}", {}),
    ],
)
def test_replies_that_only_other_options_read_have_no_score_without_them(tmp_path, name, form, remedy):
    options = {"data_dir": grounding.write_grounding(tmp_path)}
    items = Evaluation(name, **options).items
    replies = {item.id: form.format(", ".join(item.question.text.split()[1:])) for item in items}
    flags = "".join(f"--{option} {value} " for option, value in remedy.items())
    with pytest.raises(SpatialEvalsError, match=f"Give {flags}--extract answer to read.*--export FILE"):
        score(name, replies, **options)
    headline = Evaluation(name, **options).headline
    read = score(name, replies, extract="answer", **remedy, **options)
    assert read[headline] == 100 and "context:external" in read.signature
    for chosen in ({"extract": "none"}, {"keep_going": True}):
        assert score(name, replies, **chosen, **options).counts["unparsed"] > len(items) / 2
    assert score(name, dict.fromkeys(replies, "I cannot tell."), **options)[headline] == 0
    assert evaluate(name, lambda _: "Answer: 2", extract="none", progress=False, **options)[headline] == 0


@pytest.mark.slow
def test_the_audit_names_the_remedy_for_twins_that_it_cannot_read():
    true = evaluate("rooms", lambda _: "left", limit=8, progress=False)
    items = Evaluation("twins", pairs=8).items
    replies = {item.id: f"Left or right, yes or no, 1 or 2?\nAnswer: {item.references[0]}" for item in items}
    with pytest.raises(SpatialEvalsError, match="Give --extract answer to read"):
        audit("rooms", results=[true], twins=replies, pairs=8)
