import subprocess
import sys
import threading
import time

import pytest

from support.grounding import write_grounding
from support.judges import JUDGE
from support.results import write_result

pytestmark = pytest.mark.slow

STUB = ["--model", "openai-api/stub/stub", "-M", "api_key=none"]


def small_audit(server, folder):
    return ["audit", "rooms", *STUB, "--model-base-url", server.url, "--limit", "8", "--log-dir", str(folder)]


def test_the_geometry_baseline_uses_the_scene(run, tmp_path):
    outcome = run(
        "audit", "rooms", "--model", "spatial/geometry", "--limit", 32, "--log-dir", tmp_path, "--json"
    )
    assert outcome.stderr.startswith("This audit sends 280 requests")
    found = outcome.json
    assert found["uses_scene"] is found["uses_geometry"] is True
    assert " ".join(found["scores"]) == "scene blind swapped scrambled mirrored turned relative prior"
    assert found["gains"]["blind"]["value"] >= 75
    assert found["rotation"]["p4"]["value"] == 100


def test_a_model_that_ignores_the_scene_does_not(run, chat_server, tmp_path):
    chat_server.reply = lambda request: "left"
    arguments = small_audit(chat_server, tmp_path)
    dry = run(*arguments, "--images", "--dry-run", "--json").json
    assert (sum(dry["requests"].values()), dry["images"], chat_server.requests) == (86, 16, [])
    found = run(*arguments, "--render", "bev", "--size", 128, "--json").json
    assert found["uses_scene"] is False
    assert found["gains"]["blind"]["value"] == found["rendered_gap"]["bev"]["value"] == 0
    assert found["blind_share"]["value"] == found["rotation"]["same_answer"]["value"] == 100
    assert sum(len(request.images) for request in chat_server.requests) == 8
    assert "shows no clear use of the scene" in run(*arguments).stdout.splitlines()[-1]
    assert len(chat_server.requests) == 78 + 70  # a finished run is never reused


def test_a_killed_audit_resumes(run, chat_server, tmp_path):
    halfway, killed = threading.Event(), threading.Event()

    def stall_halfway(request):
        if len(chat_server.requests) > 12:
            halfway.set()
            killed.wait(120)
        return "left"

    chat_server.reply = stall_halfway
    arguments = small_audit(chat_server, tmp_path)
    process = subprocess.Popen([sys.executable, "-m", "spatial_evals", *arguments, "--max-connections", "1"])
    try:
        assert halfway.wait(120)
        time.sleep(1)  # the twelfth reply is still being scored when the next request leaves
    finally:
        process.kill()
        process.wait()
        killed.set()
    chat_server.requests.clear()
    chat_server.reply = lambda request: "left"
    assert run(*arguments, "--json").json["items"] == 8
    assert len(chat_server.requests) == 70 - 12 + 5  # and some to check the model


def test_finished_results_take_their_roles(run, tmp_path):
    external = {"context": "external"}
    full = write_result(
        tmp_path / "full", lambda at: at % 8 < 4, **external
    )  # every other group wholly right
    blind = write_result(tmp_path / "blind", lambda at: at % 4 == 0, **external)
    pictures = write_result(tmp_path / "pictures", lambda at: at % 8 < 6, context="bev")
    found = run("audit", "rooms", full, pictures, "--blind", blind, "--json").json
    assert found["uses_scene"] is True
    assert (found["gains"]["blind"]["value"], found["rendered_gap"]["bev"]["value"]) == (25, 25)
    assert found["blind_share"]["value"] == 25
    assert (found["rotation"]["p4"]["value"], found["rotation"]["p4_by_chance"]["value"]) == (
        50,
        pytest.approx(6.25),
    )
    assert run("audit", "rooms", full, "--json").json["uses_scene"] is None
    assert "--blind" in run("audit", "rooms", full, blind).stderr


def test_a_gain_that_any_graph_gives_is_no_use_of_the_scene(run, tmp_path):
    results = [
        write_result(tmp_path / context, rule, context=context)
        for context, rule in {
            "graph": lambda at: at % 2,
            "swapped": lambda at: at % 2,
            "blind": lambda at: False,
        }.items()
    ]
    found = run("audit", "rooms", *results, "--json").json
    assert found["gains"]["blind"]["low"] > 0
    assert found["uses_scene"] is False
    assert "another scene" in found["conclusion"]


def test_an_unknown_model_is_a_plain_error(run, tmp_path):
    outcome = run("audit", "rooms", "--model", "spatial/nothing", "--limit", 4, "--log-dir", tmp_path)
    assert outcome.status == 2 and "geometry" in outcome.stderr


def test_a_gain_on_four_scenes_is_not_called_absent(run, tmp_path):
    full = write_result(tmp_path / "full", lambda at: True, 16)
    blind = write_result(tmp_path / "blind", lambda at: False, 16, context="blind")
    found = run("audit", "rooms", full, blind, "--json").json
    assert found["uses_scene"] is None and "more scenes" in found["conclusion"]


def test_a_control_that_is_scored_another_way_draws_a_warning(run, tmp_path):
    full = write_result(tmp_path / "full", lambda at: True, 8)
    blind = write_result(tmp_path / "blind", lambda at: False, 8, context="blind", extract="none")
    assert "differ in their extract" in run("audit", "rooms", full, blind).stderr


def test_blind_is_asked_only_what_the_graph_can_be(run, tmp_path):
    data = write_grounding(tmp_path)  # 3 of vigil3d's 12 items have no labelled scene
    found = run("audit", "vigil3d", "--data-dir", data, *STUB, "--pairs", 0, "--dry-run", "--json").json
    assert found["requests"] == dict.fromkeys(["scene", "blind", "swapped", "scrambled", "turned"], 9)


def test_a_metric_that_the_prior_lacks_can_decide(run, judge_server, tmp_path):
    full = write_result(tmp_path / "full", lambda at: True, 4, judge=JUDGE)
    blind = write_result(tmp_path / "blind", lambda at: False, 4, context="blind", judge=JUDGE)
    assert list(run("audit", "rooms", full, blind, "--metric", "judge", "--json").json["gains"]) == ["blind"]
