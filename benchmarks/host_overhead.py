"""What the plugin adds to each host's time, against a bare task with the same prompts.

    python benchmarks/host_overhead.py DATA_DIR [--benchmark sqa3d] [--repeats 3]

Both run through the host's real command line against a loopback server that answers at once, so no
model time hides the overhead. The bare task reads ready-made prompts and scores by exact match.
"""

import argparse
import json
import statistics
import sys
import tempfile
import zlib
from pathlib import Path

from measure import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.servers import ChatServer

REPLIES = ["Yes.", "left", "Two", "The brown chair.", "Answer: table", "on the desk by the window"]
BARE_LM_EVAL = """
task: bare
dataset_path: json
dataset_kwargs: {{data_files: {{test: {prompts}}}}}
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: scene_id
generation_kwargs: {{until: [], max_gen_toks: 8192, do_sample: false}}
metric_list: [{{metric: exact_match, aggregation: mean, higher_is_better: true}}]
"""
BARE_INSPECT = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import exact

@task
def bare():
    fields = FieldSpec(input="prompt", target="scene_id", id="id")
    return Task(json_dataset({prompts!r}, fields), scorer=exact())
"""


def commands(benchmark, folder, url):
    programs = Path(sys.executable).parent
    lm_eval = [
        programs / "lm_eval",
        "--model",
        "local-chat-completions",
        "--apply_chat_template",
        "--log_samples",
    ]
    lm_eval += ["--model_args", f"model=stub,base_url={url}", "--output_path", folder / "results"]
    inspect = [programs / "inspect", "eval", "--model", "openai-api/stub/stub", "--model-base-url", url]
    inspect += ["--log-dir", folder / "logs", "--display", "plain"]
    return {
        "lm-eval": (
            [*lm_eval, "--tasks", "bare", "--include_path", folder],
            [*lm_eval, "--tasks", benchmark],
        ),
        "Inspect": ([*inspect, folder / "bare.py"], [*inspect, f"spatial_evals/{benchmark}"]),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--benchmark", default="sqa3d")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--host", choices=["lm-eval", "Inspect"])
    arguments = parser.parse_args()
    server = ChatServer(lambda request: REPLIES[zlib.crc32(request.text.encode()) % len(REPLIES)], False)
    with tempfile.TemporaryDirectory(dir=".") as name, server:
        folder = Path(name).resolve().relative_to(Path.cwd())  # Inspect takes only relative task files
        prompts = str((folder / "prompts.jsonl").resolve())
        env = {
            "SPATIAL_EVALS_DATA": str(arguments.data_dir.resolve()),
            "STUB_API_KEY": "none",
            "HF_HUB_OFFLINE": "1",
        }
        measure([sys.executable, "-m", "spatial_evals", "export", arguments.benchmark, "-o", prompts], env)
        (folder / "bare.yaml").write_text(BARE_LM_EVAL.format(prompts=json.dumps(prompts)))
        (folder / "bare.py").write_text(BARE_INSPECT.format(prompts=prompts))
        for host, (bare, ours) in commands(arguments.benchmark, folder, server.url).items():
            if arguments.host not in (None, host):
                continue
            pairs = [
                (measure(bare, env | {"SPATIAL_EVALS_NO_HOOK": "1"}), measure(ours, env))
                for _ in range(arguments.repeats)
            ]
            for label, costs in zip(
                ("bare task", arguments.benchmark), zip(*pairs, strict=True), strict=True
            ):
                print(
                    f"{host:8} {label:10} {sorted(costs, key=lambda cost: cost.cpu_seconds)[len(costs) // 2]}"
                )
            cpu = statistics.median(b.cpu_seconds / a.cpu_seconds for a, b in pairs)
            wall = statistics.median(b.wall_seconds / a.wall_seconds for a, b in pairs)
            print(f"{host:8} added: {cpu - 1:+.1%} CPU, {wall - 1:+.1%} wall (target: at most 15%)")


if __name__ == "__main__":
    main()
