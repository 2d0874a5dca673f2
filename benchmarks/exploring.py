"""The CPU time of one 512-pixel step, and the peak memory of short and long runs, in Python and in Inspect.

    python benchmarks/exploring.py

Each item takes eight steps. Inspect's model is a script in its own process, so no server is needed.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import measure
from rendering_room import scanned_room, write_ply

import spatial_evals

MOVES = [
    ("turn", 70),
    ("walk", 2),
    ("turn", 100),
    ("walk", 2),
    ("tilt", 15),
    ("rise", -0.7),
    *[("turn", 90)] * 2,
]
CATALOGUE = """benchmarks:
  scan:
    splits: {test: {files: [questions.jsonl]}}
    scene_sources: [folder]
    contexts: [explore]
    protocols: [sqa3d_strict]
    settings: {scenes: scenes}
"""


def steps_in(benchmark: str, limit: int, **options: object) -> str:
    """The first step in a scene also finds its floor, and the first walk its free space."""
    times = []

    def model(request: spatial_evals.Request) -> str:
        for move, amount in MOVES:
            start = time.process_time()
            getattr(request.camera, move)(amount)
            times.append(1000 * (time.process_time() - start))
        return "left"

    spatial_evals.evaluate(benchmark, model, context="explore", limit=limit, progress=False, **options)
    median, mean, most = statistics.median(times), statistics.fmean(times), max(times)
    return f"median {median:4.0f} ms, mean {mean:4.0f} ms, slowest {most:4.0f} ms of {len(times)} steps"


def in_inspect(limit: int, folder: str) -> None:
    import inspect_ai
    from inspect_ai.model import ModelAPI, ModelOutput, modelapi

    @modelapi(name="script")
    class Script(ModelAPI):
        async def generate(self, input, tools, tool_choice, config):
            if not tools:
                return ModelOutput.from_content("script", "left")
            move, amount = MOVES[sum(message.role == "assistant" for message in input)]
            return ModelOutput.for_tool_call(
                "script", move, {"degrees" if move[0] == "t" else "metres": amount}
            )

        async def count_text_tokens(self, text):
            return len(text.split())

    (log,) = inspect_ai.eval(
        "spatial_evals/twins",
        model="script/agent",
        task_args={"context": "explore", "pairs": 100},
        limit=limit,
        log_dir=folder,
        display="none",
        max_samples=8,
    )
    assert log.status == "success", log.error


def main(folder: Path) -> None:
    (folder / "scenes").mkdir()
    write_ply(folder / "scenes" / "scan.ply", *scanned_room(300_000))
    rows = ({"id": str(at), "scene_id": "scan", "question": "Where?", "answer": "left"} for at in range(3))
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "scan.yaml").write_text(CATALOGUE)
    os.environ.update(
        SPATIAL_EVALS_CATALOGUE=str(folder / "scan.yaml"), SPATIAL_EVALS_CACHE=str(folder / "cache")
    )
    print("generated rooms:  ", steps_in("rooms", 16))
    print("300,000 triangles:", steps_in("scan", 3))
    for host in ("python", "inspect"):
        for limit in (60, 180):  # each item of twins has a scene of its own
            cache = {"SPATIAL_EVALS_CACHE": str(folder / f"{host}{limit}")}
            print(f"{host:7} {limit:3} items:", measure([sys.executable, __file__, host, limit], cache))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            main(Path(scratch))
        elif sys.argv[1] == "python":
            steps_in("twins", int(sys.argv[2]), pairs=100)
        else:
            in_inspect(int(sys.argv[2]), scratch)
