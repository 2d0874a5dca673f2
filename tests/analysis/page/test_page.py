import math
import random
from dataclasses import replace

import numpy as np
import pytest

from spatial_evals import prompt_changes
from spatial_evals.analysis.page import browser
from spatial_evals.analysis.page.packing import fitted, packed
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.plan import Outline
from spatial_evals.records import Reply, SceneObject
from spatial_evals.scene.turned import with_box
from support.grounding import SCENES, cube, write_grounding
from support.pages import data_of, page_of, rooms_report, text_of

pytestmark = pytest.mark.slow


def right_where(test):
    return lambda at, answer: answer if test(at) else "nothing"


def blind(test, count=40, **options):
    return rooms_report(right_where(test), count, context="external", **options)


def lead_of(reports):
    return text_of(page_of(reports)).partition("accuracy · ")[0]


def first_prompt(page):
    data = data_of(page)
    prompts = data["sections"][0]["runs"][0].get("prompt")
    return prompts and "\n\n".join(data["paragraphs"][number] for number in prompts[0][0])


def test_a_small_steady_gain_is_beyond_noise_where_the_intervals_overlap():
    worse, better = blind(lambda at: at < 100, 200), blind(lambda at: at < 100 or at % 8 == 0, 200)
    assert better.metrics["accuracy"].low < worse.metrics["accuracy"].high
    lead = lead_of({"old": worse, "new": better})
    assert "“new” is better than “old” by 6.00 on accuracy, beyond noise." in lead  # 12 of 200 more


def test_one_flipped_item_is_within_noise():
    lead = lead_of({"old": blind(lambda at: at < 20), "new": blind(lambda at: at < 21)})
    assert "2.50 ahead of “old” on accuracy, which is within noise" in lead


def test_runs_on_different_items_are_flagged_and_compared_on_those_they_share():
    reports = {"all": blind(lambda at: at < 20), "easy half": blind(lambda at: at < 20, 20)}
    text = text_of(page_of(reports))
    assert "score the same on accuracy. They score 100.00 and 100.00 on the 20 items that both have" in text
    assert "These runs are on different items. “all” has 40; “easy half” has 20." in text


def test_runs_under_other_rules_or_seeds_get_no_winner():
    good, bad = blind(lambda at: True), blind(lambda at: False)
    lead = lead_of(
        {"a": good, "b": replace(bad, signature_fields={**bad.signature_fields, "protocol": "other"})}
    )
    assert "not under the same rules" in lead and "protocol: " in lead and "better than" not in lead
    assert "No two of these runs" in lead_of({"a": good, "b": blind(lambda at: False, seed=1)})


def test_the_best_of_several_must_beat_each_of_the_others():
    reports = {
        "bad": blind(lambda at: False),
        "best": blind(lambda at: True),
        "poor": blind(lambda at: at < 1),
    }
    assert "“best” leads on Rooms. “best” leads, 97.50 ahead of “poor” and beyond noise." in lead_of(reports)
    reports["near"] = blind(lambda at: at > 0)
    assert "No model leads on Rooms. “best” is within noise of “near”" in lead_of(reports)


def test_only_a_runs_own_prompt_is_shown():
    report = rooms_report(right_where(bool), 4)
    prompt = Evaluation("rooms").prompt(Evaluation("rooms").items[0])
    assert first_prompt(page_of({"a": report})) == prompt.text

    older = page_of({"a": replace(report, signature_fields={**report.signature_fields, "prompt": "v0"})})
    assert not first_prompt(older) and "the prompts and pictures: the run had prompt:v0" in text_of(older)

    changed = replace(report, signature_fields={**report.signature_fields, prompt_changes.FIELD: "1234abcd"})
    assert not first_prompt(page_of({"a": changed}))  # something else was sent, and it was not kept
    kept = replace(changed, sent=prompt_changes.for_all(prompt_changes.with_system("Be brief.", prompt)))
    assert first_prompt(page_of({"a": kept})) == f"[system]\nBe brief.\n\n[user]\n{prompt.text}"


def test_a_page_without_the_data_says_what_it_lacks_and_names_no_folder(tmp_path):
    data = write_grounding(tmp_path / "data")
    evaluation = Evaluation("scanrefer", data_dir=data, context="external")
    report = evaluation.report([Reply(f"{SCENES[0]}_2_0", cube(2))])
    assert "This page lacks" not in text_of(page_of({"a": report}, data))
    page = page_of({"a": report}, tmp_path / "nothing")
    assert "This page lacks the questions, references, diagnosis, reasons, scenes and prompts" in text_of(
        page
    )
    assert str(tmp_path) not in page and 100 in data_of(page)["sections"][0]["runs"][0]["scores"]["all_0.5"]


def test_replies_are_whole_until_the_page_is_full_and_then_it_says_so(monkeypatch):
    replies = [random.Random(at).randbytes(3000).hex() for at in range(8)]
    reports = {"a": rooms_report(lambda at, _: replies[at], 8, context="external")}
    assert set(replies) <= set(data_of(page_of(reports))["replies"])
    monkeypatch.setattr(browser, "_ALL_BYTES", 0)
    monkeypatch.setattr(browser, "_LEAST_REPLY_BYTES", 10_000)
    assert "lacks the middle of 8 long replies" in text_of(page_of(reports))


def test_texts_that_pack_badly_are_cut_to_the_budget():
    chance = random.Random(0)
    noise = ["".join(chr(chance.randrange(0x4E00, 0x9000)) for _ in range(2000)) for _ in range(20)]
    kept = fitted(["short", *noise], 30_000)
    assert len(packed(kept)) <= 30_000
    assert kept[0] == "short" and kept[1].startswith(noise[0][:100]) and kept[1].endswith(noise[0][-100:])


def test_a_turned_box_is_drawn_with_its_own_sides():
    cos, sin = math.cos(math.radians(30)), math.sin(math.radians(30))
    plain = SceneObject(1, "bed", (1, 2, 0.5), (2, 1, 1))
    turned = with_box(plain, (2, 1, 1), np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]))
    for thing, front, expected in [
        (plain, None, (2, 1, None)),
        (turned, None, (2, 1, 30)),
        (plain, 0, (1, 2, -90)),
    ]:
        one = Outline.of("object", thing, "", front)
        assert (one.width, one.depth, one.yaw_deg) == pytest.approx(expected, abs=1e-3)
        assert one.has_front == (front is not None)
