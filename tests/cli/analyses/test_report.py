import csv
import html
import io
import json
import os
import random
import re
import shutil
import subprocess

import pytest

from spatial_evals.analysis.reporting.packing import fitted, packed
from spatial_evals.evaluation import Evaluation
from support.grounding import SCENES, cube, write_grounding
from support.lines import write_lines
from support.results import rooms_items, write_result

HOSTILE = (
    '=cmd()|</script><script>document.title="run"</script><img src=x onerror="document.title=1"> \\input{x}'
)
USER = """
<script>
(async () => {
  const field = id => document.getElementById(id), seen = {};
  const set = async (id, value) => {
    field(id).value = value;
    field(id).dispatchEvent(new Event(id === "search" ? "input" : "change"));
    await choose(view.matches[0]);
    return field("count").textContent;
  };
  seen.wrong = await set("verdict", VERDICT);
  seen.found = await set("search", SEARCH);
  seen.rows = field("rows").children.length;
  seen.detail = field("detail").textContent;
  const drawn = field("detail").querySelectorAll("svg g, img");
  seen.drawn = [...drawn].map(node => node.getAttribute("class") || node.tagName);
  seen.title = document.title;
  document.body.replaceChildren(element("samp", JSON.stringify(seen)));
})();
</script>
"""


@pytest.fixture
def browse(tmp_path):
    """Opens a page in Chromium, chooses a verdict, searches, and says what is then shown."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("needs Chromium")

    def open_page(page, search, verdict="wrong"):
        probe = tmp_path / "probe.html"
        user = USER.replace("SEARCH", json.dumps(search)).replace("VERDICT", json.dumps(verdict))
        probe.write_text(page.read_text(encoding="utf-8") + user, encoding="utf-8")
        quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
        flags = [
            "--headless",
            "--no-first-run",
            f"--user-data-dir={tmp_path / 'profile'}",
            *(f"--disable-{x}" for x in quiet),
        ]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [chromium, *flags, "--virtual-time-budget=60000", "--dump-dom", probe.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
        return json.loads(html.unescape(re.search("<samp[^>]*>(.*)</samp>", dom, re.S)[1]))

    return open_page


def test_the_page_filters_and_a_reply_stays_text(run, browse, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: at % 4, 40, wrong=HOSTILE)
    assert run("report", result, "-o", tmp_path / "report.html").status == 0
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>document" not in text and not re.search(r'(src|href)="(?!data:)', text)
    item = rooms_items()[4]
    seen = browse(tmp_path / "report.html", item.id)
    assert (seen["wrong"], seen["found"], seen["rows"]) == ("10 of 40 items", "1 of 40 items", 1)
    assert HOSTILE in seen["detail"] and Evaluation("rooms").prompt(item).text in seen["detail"]
    assert {"floor", "object"} <= set(seen["drawn"])
    assert seen["title"].startswith("rooms test")


def test_a_picture_context_shows_what_the_model_saw(run, browse, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: False, 2, context="bev", size=128)
    run("report", result, "-o", tmp_path / "report.html")
    assert "IMG" in browse(tmp_path / "report.html", "")["drawn"]


def test_layouts_are_drawn_against_the_truth(run, browse, tmp_path):
    options = ["--split", "rooms", "--scenes-per-type", 1]
    scene = Evaluation("ideal_bench", split="rooms", scenes_per_type=1).items[0].id
    thing = {"id": "a", "category": "bed", "position": [0, 0, 1], "dimensions": [1, 2, 1], "rotation_yaw": 0}
    layout = {"scene": {"room": {"type": "none", "size": [4, 4, 3], "asset_count": 1}, "objects": [thing]}}
    (tmp_path / "p.jsonl").write_text(json.dumps({"id": scene, "prediction": json.dumps(layout)}))
    run("score", "ideal_bench", tmp_path / "p.jsonl", *options, "--partial", "-o", tmp_path / "a.json")
    run("report", tmp_path / "a.json", "-o", tmp_path / "report.html")
    seen = browse(tmp_path / "report.html", "", "partly right")  # parsing alone does not make it right
    assert {"predicted", "true", "camera", "scale"} <= set(seen["drawn"])


def test_a_grounding_answer_is_drawn_against_its_targets(run, browse, tmp_path):
    data = write_grounding(tmp_path / "data", table=False)
    answers = write_lines(tmp_path / "p", [{"id": f"{SCENES[0]}_2_0", "prediction": cube(1)}])
    run("score", "scanrefer", answers, "--data-dir", data, "--partial", "-o", tmp_path / "a.json")
    run("report", tmp_path / "a.json", "-o", tmp_path / "report.html")
    seen = browse(tmp_path / "report.html", "")
    assert seen["drawn"][-3:] == ["true", "predicted", "scale"] and "#2" in seen["detail"]


def test_texts_that_pack_badly_are_cut_to_the_budget():
    chance = random.Random(0)
    noise = ["".join(chr(chance.randrange(0x4E00, 0x9000)) for _ in range(2000)) for _ in range(20)]
    kept = fitted(["short", *noise], 30_000)
    assert len(packed(kept)) <= 30_000
    assert kept[0] == "short" and kept[1].startswith(noise[0][:100]) and kept[1].endswith(noise[0][-100:])


def test_all_of_scanqa_is_a_small_page_with_published_rows(run, browse, reference_data, tmp_path):
    data = ["--data-dir", reference_data]
    predictions = reference_data / "golden" / "scanqa_val.chatty.json.gz"
    run("score", "scanqa", predictions, *data, "--context", "graph", "-o", tmp_path / "a.json")
    run("report", tmp_path / "a.json", "-o", tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "arXiv:2311.12871" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert browse(tmp_path / "report.html", "")["wrong"] == "3,979 of 4,675 items"  # upstream's EM is 14.89


def test_a_reply_stays_text_in_every_table(run, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: at, 4, wrong=HOSTILE)
    printed = {
        kind: run("report", result, "--table", "items", "--format", kind).stdout
        for kind in ("csv", "tex", "md")
    }
    assert next(csv.DictReader(io.StringIO(printed["csv"])))["reply"] == "'" + HOSTILE
    assert "\\input" not in printed["tex"] and r"\textbackslash{}input\{x\}" in printed["tex"]
    assert "<script" not in printed["md"]
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in printed["md"].splitlines()}) == 1


def test_the_scores_table_has_intervals_and_the_signature(run, tmp_path):
    result = write_result(tmp_path / "a.json", lambda at: at < 50)
    run("report", result, "-o", tmp_path / "scores.csv")
    (row,) = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
    assert float(row["accuracy_low"]) < float(row["accuracy"]) == 25 < float(row["accuracy_high"])
    assert row["signature"].startswith("benchmark:rooms")
    assert "type: " in run("report", result, "--table", "breakdown").stdout
    assert run("report", result, "-o", tmp_path / "scores.pdf").status == 2
