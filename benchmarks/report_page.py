"""The size of a report of several runs on ScanQA val, and how long Chromium takes to filter it.

python benchmarks/report_page.py DATA [--words N] [--runs N]
"""

import argparse
import random
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from spatial_evals.analysis.page.page import render_page
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]
CHANGES = [
    ("show", "right-wrong"),
    ("metric", "em_refined"),
    ("show", ""),
    ("order", "gain"),
    ("q", "t"),
    ("q", "keyboard"),
    ("q", "zebra on the left"),
    ("q", ""),
]
CHANGE = """([id, value]) => {
  const field = document.getElementById(id);
  field.value = value;
  field.dispatchEvent(new Event(id === "q" ? "input" : "change"));
  return document.body.offsetHeight;
}"""


def scored(evaluation, seed, words):
    """Half of the answers are right. The reasoning before each is words drawn from the questions."""
    chance, items = random.Random(seed), evaluation.items
    vocabulary = [word for item in items for word in item.question.text.split()]
    replies = [
        Reply(item.id, f"{' '.join(chance.choices(vocabulary, k=words))}.\nAnswer: {source.references[0]}")
        for item in items
        for source in [chance.choice([item, chance.choice(items)])]
    ]
    return replace(evaluation.report(replies), model=f"model {seed}")


def filtering(path):
    """The CPU milliseconds of the page's thread: to open it, and for each change with its layout."""
    flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.goto(path.as_uri(), timeout=0)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")

        def clock():
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(1000 * metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        page.wait_for_function("() => data.sections?.[0].runs.at(-1).items.at(-1).text", timeout=0)
        times = {"opening": clock()}
        for change in CHANGES:
            start = clock()
            page.evaluate(CHANGE, change)
            times["=".join(change)] = clock() - start
        return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--words", type=int, default=100, help="of reasoning in each reply")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    evaluation = Evaluation("scanqa", context="graph", data_dir=arguments.data)
    reports = {f"model {seed}": scored(evaluation, seed, arguments.words) for seed in range(arguments.runs)}
    start = time.process_time()
    text = render_page(reports, arguments.data)
    print(f"{len(text.encode()) / 1e6:.1f} MB, built in {time.process_time() - start:.0f} CPU s", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        path.write_text(text, encoding="utf-8")
        for name, milliseconds in filtering(path).items():
            print(f"{name:24} {milliseconds:6.0f} ms")


if __name__ == "__main__":
    main()
