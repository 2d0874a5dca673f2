import codecs
import gzip
import json
import shutil

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, score
from spatial_evals.records import Reply
from spatial_evals.scorers.layout.records import ROOM_TYPES
from support.hosts import assert_same_scores, run_inspect, run_lm_eval
from support.layouts import (
    FURNITURE,
    REPOSITORY,
    TREE,
    document,
    downloaded,
    perfect_answer,
    publish,
    thing,
    write_scene,
)
from support.lines import write_predictions
from support.servers import Response

IDS = ["bedroom_s1", "kitchen_s1", "bathroom_s1", "bedroom_s2", "kitchen_s2", "bedroom_s3"]
ANNOTATIONS = ["GT.json", "metadata.json", "objects_in_view.json"]
PERFECT = json.dumps(document(FURNITURE))


@pytest.fixture
def data(tmp_path):
    for scene_id in IDS:
        write_scene(tmp_path / "local" / "IDEAL-Scenes", scene_id, unseen=[thing("sofa", (0, -2.8, 0.5))])
    return tmp_path / "local"


@pytest.fixture
def hub(mirror, data):
    for folder in data.glob("*/*/*"):
        (folder / "scene.blend").write_bytes(b"BLENDER")
    publish(mirror, data / "IDEAL-Scenes")
    return mirror


def first_prompt(data, **options):
    evaluation = Evaluation("ideal_bench", data_dir=data, **options)
    return evaluation.prompt(evaluation.items[0]), evaluation.signature


def test_room_types_take_turns(data):
    assert [item.id for item in Evaluation("ideal_bench", data_dir=data).items] == IDS


def test_the_prompt_lists_what_is_in_view_and_nothing_of_the_scene(data):
    prompt, signature = first_prompt(data)
    assert prompt.system.endswith("bed, floor_lamp, single_cabinet")
    assert "assets_list: bed, floor_lamp, single_cabinet\n" in prompt.text
    assert f"allowed_room_types: {', '.join(ROOM_TYPES)}\n" in prompt.text
    assert "sofa" not in prompt.full_text
    assert "bedroom_s1" not in prompt.full_text
    assert [image.path().name for image in prompt.images] == ["color.png"]
    assert "prompt:reworded-v1" in signature
    blind, _ = first_prompt(data, context="blind")
    assert (blind.images, blind.system) == ((), prompt.system)


def test_numbered_library_blocks_are_one_candidate(tmp_path):
    write_scene(tmp_path, "library_s1", [thing(f"library_block_00{n}", (n, 0, 1)) for n in (1, 2)])
    assert "assets_list: library_block\n" in first_prompt(tmp_path)[0].text


def test_a_supplied_prompt_is_used_and_named(data, tmp_path):
    system, user = tmp_path / "system.txt", tmp_path / "user.txt"
    system.write_bytes(codecs.BOM_UTF8 + b'Form: {"a": 1}\r\nHas {assets_list}.\r\n')
    user.write_text("{assets_list}?")
    prompt, signature = first_prompt(data, prompt_file=system, user_prompt_file=user)
    assert prompt.system == 'Form: {"a": 1}\nHas bed, floor_lamp, single_cabinet.'
    assert prompt.text == "bed, floor_lamp, single_cabinet?"
    assert "prompt:file(" in signature
    system.write_text("Another.")
    prompt, other = first_prompt(data, prompt_file=system, user_prompt_file=user)
    assert prompt.system.endswith("single_cabinet")
    assert other != signature
    with pytest.raises(SpatialEvalsError, match=r"absent\.txt"):
        first_prompt(data, prompt_file=tmp_path / "absent.txt")


def test_a_missing_prediction_is_a_parse_failure(data):
    replies = {"bedroom_s1": PERFECT, "bedroom_s2": "I cannot."}
    report = score("ideal_bench", replies, data_dir=data)
    assert (report["psr"], report["pa"], report.metrics["pa"].n) == (pytest.approx(100 / 6), 100, 1)
    assert report["overall"] == pytest.approx((100 / 6 + 800) / 9)
    assert report["overall_guarded"] == pytest.approx(100 / 6)
    assert score("ideal_bench", replies, data_dir=data, partial=True)["psr"] == 50


def test_dimensions_and_geo_are_means_of_corpus_rates(tmp_path):
    desks = [thing("simple_desk", (x, y, 0.5)) for x in (-2, 2) for y in (-2, 2)]
    write_scene(tmp_path, "office_a", desks)
    write_scene(tmp_path, "bedroom_a", FURNITURE[:2])
    replies = {
        "office_a": document(desks[:3], "kitchen"),
        "bedroom_a": document([FURNITURE[0] | {"rotation_yaw": 0}]),
    }
    report = score("ideal_bench", replies, data_dir=tmp_path)
    expected = {"d1": 75, "d2": 100, "d3": 200 / 3, "d4": 75, "d5": 87.5, "geo": 75, "overall": 875 / 11}
    assert {name: report[name] for name in expected} == pytest.approx(expected)
    assert [report.metrics[name].n for name in expected] == [2, 2, 1, 1, 1, 2, 2]


def test_only_the_answer_extractor_skips_reasoning(data):
    replies = {"bedroom_s1": f"<think>It wants {{x, y}}.</think>{PERFECT}"}
    rates = [
        score("ideal_bench", replies, data_dir=data, partial=True, extract=e)["psr"]
        for e in ("answer", "none")
    ]
    assert rates == [100, 0]


def test_room_types_filter_a_run_and_a_score(data):
    assert [item.id for item in Evaluation("ideal_bench", data_dir=data, room_types="kitchen").items] == IDS[
        1::3
    ]
    report = score("ideal_bench", dict.fromkeys(IDS, PERFECT), data_dir=data, room_types="bedroom")
    assert (report.counts["items"], report["rta"]) == (3, 100)
    assert "subset:3-" in report.signature
    with pytest.raises(SpatialEvalsError, match="Did you mean 'livingroom'"):
        Evaluation("ideal_bench", room_types="living_room")


def test_the_authors_folder(run, data, tmp_path):
    unrepaired = document(FURNITURE)
    del unrepaired["scene"]["room"]["asset_count"]
    saved = {"bedroom_s1": document(FURNITURE), "bedroom_s2": {"_error": "timeout"}, "bedroom_s3": unrepaired}
    for scene_id, content in saved.items():
        (folder := tmp_path / "saved" / "bedroom" / scene_id).mkdir(parents=True)
        (folder / "gpt-4o.json").write_text(json.dumps(content))
    command = ("score", "ideal_bench", tmp_path / "saved", "--data-dir", data, "--partial", "--json")
    expected = run(*command, "-o", tmp_path / "result.json").json
    assert expected["counts"]["unparsed"] == 2
    assert (
        run("score", "ideal_bench", tmp_path / "result.json", "--json").json["metrics"] == expected["metrics"]
    )

    (folder / "gpt-4o-mini.json").write_text("{")
    assert "gpt-4o, gpt-4o-mini. Choose one with --predictions-of" in run(*command).stderr
    assert run(*command, "--predictions-of", "gpt-4o").json == expected
    damaged = run(*command, "--predictions-of", "gpt-4o-mini")
    assert (damaged.status, "gpt-4o-mini.json is not valid JSON" in damaged.stderr) == (2, True)


def test_scene_files_as_people_save_them(data):
    folder = data / "IDEAL-Scenes" / "bedroom" / "bedroom_s1"
    expected = score("ideal_bench", {"bedroom_s1": PERFECT}, data_dir=data).metrics
    text = json.dumps(json.loads((folder / "GT.json").read_text()), indent=1, sort_keys=True)
    (folder / "GT.json").unlink()
    (folder / "GT.json.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    assert score("ideal_bench", {"bedroom_s1": PERFECT}, data_dir=data).metrics == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("GT.json", document([thing("bed", (1, 2))]), "GT.json, object 1: position must be three numbers"),
        ("GT.json", [], "must hold one JSON object"),
        ("objects_in_view.json", {"objects": ["Bed"]}, "objects must be a list of objects"),
        ("metadata.json", {"camera": {"rotation_euler": [90, 0, 90], "rotation_unit": "degrees"}}, "radians"),
        ("color.png", None, r"color\.png is missing"),
    ],
)
def test_a_faulty_scene_stops_a_run_before_it_begins(run, tmp_path, name, content, message):
    path = write_scene(tmp_path, "bedroom_mine") / name
    path.unlink() if content is None else path.write_text(json.dumps(content))
    evaluation = Evaluation("ideal_bench", data_dir=tmp_path)
    with pytest.raises(SpatialEvalsError, match=message):
        evaluation.prepare(evaluation.items)
    check = run("check", "ideal_bench", "--data-dir", tmp_path)
    assert check.status != 0
    assert name in check.stdout + check.stderr


def test_a_folder_with_scenes_needs_no_network(hub, data):
    evaluation = Evaluation("ideal_bench", data_dir=data)
    evaluation.prepare(evaluation.items)
    assert "scenes:6" in evaluation.report([Reply("bedroom_s1", PERFECT)]).signature
    assert hub.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("host", [run_lm_eval, run_inspect])
def test_a_limited_run_downloads_only_its_scenes(host, hub, data, chat_server, tmp_path):
    chat_server.reply = lambda request: PERFECT
    outcome = host("ideal_bench", chat_server, limit=2, data_dir=str(tmp_path / "new"))
    wanted = [f"{i.partition('_')[0]}/{i}/{name}" for i in IDS[:2] for name in [*ANNOTATIONS, "color.png"]]
    assert downloaded(hub) == sorted(wanted)
    assert outcome.metrics["pa"] == 100

    # The partial folder still stands for the whole set, and is named as a full copy is.
    hub.requests.clear()
    partial = Evaluation("ideal_bench", data_dir=tmp_path / "new")
    assert partial.signature == Evaluation("ideal_bench", data_dir=data).signature
    assert f"data:{partial.signature_fields()['data']}" in outcome.signature
    assert hub.requests == []


def test_scoring_and_blind_runs_download_no_pictures(hub, tmp_path):
    score("ideal_bench", {"kitchen_s2": PERFECT}, partial=True, data_dir=tmp_path / "new")
    assert downloaded(hub) == [f"kitchen/kitchen_s2/{name}" for name in ANNOTATIONS]
    blind = Evaluation("ideal_bench", context="blind", data_dir=tmp_path / "new")
    blind.prepare(blind.items)
    assert len(downloaded(hub)) == 3 * len(IDS)


def test_fetch_leaves_out_blender_files(run, hub, tmp_path):
    assert run("fetch", "ideal_bench", "--data-dir", tmp_path / "new").status == 0
    assert {name.rpartition("/")[2] for name in downloaded(hub)} == {*ANNOTATIONS, "color.png"}
    assert run("check", "ideal_bench", "--data-dir", tmp_path / "new").status == 0


def test_naming_the_repository_completes_a_partial_copy(hub, data):
    whole = Evaluation("ideal_bench", data_dir=data).signature
    shutil.rmtree(data / "IDEAL-Scenes" / "kitchen")
    assert "scenes:4" in Evaluation("ideal_bench", data_dir=data).signature
    assert Evaluation("ideal_bench", data_dir=data, repository=REPOSITORY).signature == whole
    with pytest.raises(SpatialEvalsError, match="Use another data folder"):
        assert Evaluation("ideal_bench", data_dir=data, repository="some/other").items


def test_an_edited_annotation_changes_the_signature(hub, tmp_path, caplog):
    before = score("ideal_bench", {"bedroom_s1": PERFECT}, partial=True, data_dir=tmp_path / "new")
    (tmp_path / "new/IDEAL-Scenes/bedroom/bedroom_s1/GT.json").write_text(PERFECT)
    after = score("ideal_bench", {"bedroom_s1": PERFECT}, partial=True, data_dir=tmp_path / "new")
    assert after.signature != before.signature
    assert "differ from hub_listing.json" in caplog.text


def test_the_listing_is_read_page_by_page_from_the_mirror(hub, data, tmp_path):
    entries = publish(hub, data / "IDEAL-Scenes")
    entries.append(entries[0] | {"path": "../outside/GT.json"})
    host = hub.url.removeprefix("http://")  # followed as it is, the link would fail: the server has no TLS
    link = {"Link": f'<https://{host}/tree?cursor=abc>; rel="next"'}
    hub.files[TREE] = Response(json.dumps(entries[:9]).encode(), headers=link)
    hub.files[f"/{host}/tree?cursor=abc"] = json.dumps(entries[9:]).encode()
    assert [item.id for item in Evaluation("ideal_bench", data_dir=tmp_path / "new").items] == IDS


@pytest.mark.parametrize(
    ("answer", "message"),
    [(Response(status=401), "hf auth login"), (b"<html>", "no file list"), (b"[]", "has no")],
)
def test_a_hub_that_gives_no_listing(run, mirror, tmp_path, answer, message):
    mirror.files[TREE] = answer
    outcome = run("fetch", "ideal_bench", "--data-dir", tmp_path)
    assert (outcome.status, message in outcome.stderr) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_both_hosts_and_score_agree_on_generated_scenes(run, chat_server, tmp_path):
    from PIL import Image

    options = {"split": "rooms", "seed": 3, "scenes_per_type": 1}
    evaluation = Evaluation("ideal_bench", **options)
    evaluation.prepare(evaluation.items)
    replies, by_picture = {}, {}
    for number, item in enumerate(evaluation.items):
        answer = perfect_answer(item.truth.folder)
        answer["scene"]["objects"][0]["position"][0] += 0.1 * number
        del answer["scene"]["objects"][1 : number % 3]
        replies[item.id] = "[" * 5000 if number == 4 else f"```json\n{json.dumps(answer)}\n```"
        by_picture[Image.open(item.truth.folder / "color.png").tobytes()] = replies[item.id]
    chat_server.reply = lambda request: by_picture[request.images[0].convert("RGB").tobytes()]

    lm_eval, inspect = (host("ideal_bench", chat_server, **options) for host in (run_lm_eval, run_inspect))
    flags = (
        "--split",
        "rooms",
        "--seed",
        3,
        "--scenes-per-type",
        1,
        "--context",
        "image",
        "--extract",
        "answer",
    )
    offline = run(
        "score", "ideal_bench", write_predictions(tmp_path / "p.jsonl", replies), *flags, "--json"
    ).json

    assert_same_scores(lm_eval, inspect, offline["metrics"])
    assert {name: lm_eval.metrics[name] for name in offline["metrics"]} == {
        name: metric["value"] for name, metric in offline["metrics"].items()
    }
    assert lm_eval.signature == inspect.signature == offline["signature"]
    assert (lm_eval.metrics["psr"], lm_eval.metrics["rta"]) == (90, 100)
    asked = [
        sorted((r.system, r.text) for r in part)
        for part in (chat_server.requests[:10], chat_server.requests[10:])
    ]
    assert asked[0] == asked[1]
    assert all(system.startswith("You reconstruct rooms") for system, _ in asked[0])


@pytest.mark.slow
def test_odd_values_inside_a_layout_stop_nothing(run, data, chat_server, tmp_path):
    odd = thing("\ud800\x00<b>", (float("nan"), 1e308, 0), (float("inf"), -1, 1e308), 1e300)
    huge = thing("\udfff\x00\n", (9e5, 0, 0), (9e5, 9e5, 0))
    chat_server.reply = lambda request: json.dumps(document([*FURNITURE, odd, huge], "\ud800"))
    options = {"limit": 1, "context": "blind", "data_dir": str(data)}
    lm_eval, inspect = (host("ideal_bench", chat_server, **options) for host in (run_lm_eval, run_inspect))
    assert lm_eval.metrics["nhr"] == inspect.metrics["nhr"] == 60
    result = tmp_path / "result.json"
    assert run("score", "ideal_bench", inspect.raw.location, "-o", result).status == 0
    drawn = run(
        "ideal", "render", result, "-o", tmp_path / "out", "--renderer", "boxes", "--size", "64x36", "--json"
    )
    assert drawn.json["rendered"] == 1


@pytest.mark.slow
def test_a_result_of_the_authors_folder_scores_the_same_again(run, data, tmp_path):
    folder = tmp_path / "saved/bedroom" / IDS[0]
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(document([thing("bed", (0, 0, float("nan")))])))
    flags = ("--data-dir", data, "--json")
    first = run(
        "score", "ideal_bench", tmp_path / "saved", "--partial", "-o", tmp_path / "r.json", *flags
    ).json
    assert first["metrics"]["psr"]["value"] == 100
    assert run("score", "ideal_bench", tmp_path / "r.json", *flags).json["metrics"] == first["metrics"]
