"""How much of a run's prompt text is new to a cache of the last two prompts, in each host.

    python benchmarks/prefix_cache.py DATA_DIR [--benchmark sqa3d] [--limit N]

Each host's real command line asks a loopback server, which notes the prompts as they arrive.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measure import measure

from spatial_evals import Evaluation

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.servers import ChatServer


def new_share(prompts):
    new = 0
    for index, prompt in enumerate(prompts):
        recent = prompts[max(0, index - 2) : index]
        shared = (os.path.commonprefix([prompt, one]) for one in recent)  # noqa: RUF071 (texts, not paths)
        new += len(prompt) - max(map(len, shared), default=0)
    return new / sum(map(len, prompts))


def host_commands(benchmark, url, logs):
    programs = Path(sys.executable).parent
    lm_eval = [programs / "lm_eval", "--tasks", benchmark, "--model", "local-chat-completions"]
    lm_eval += ["--model_args", f"model=stub,base_url={url}/v1/chat/completions", "--apply_chat_template"]
    inspect = [programs / "inspect", "eval", f"spatial_evals/{benchmark}", "--model", "openai-api/stub/stub"]
    inspect += ["--model-base-url", f"{url}/v1", "--log-dir", logs]
    return {"lm-eval": [*lm_eval, "--seed", "0,1234,None,1234"], "Inspect": inspect}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--benchmark", default="sqa3d")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--only", choices=["lm-eval", "Inspect"], help="by default both")
    arguments = parser.parse_args()
    evaluation = Evaluation(arguments.benchmark, data_dir=arguments.data_dir)
    in_file_order = [evaluation.prompt(item).text for item in evaluation.items[: arguments.limit]]
    print(f"{'file order':10} {new_share(in_file_order):6.1%} new, {len(in_file_order):,} prompts")
    env = {"SPATIAL_EVALS_DATA": str(arguments.data_dir.resolve()), "STUB_API_KEY": "none"}
    limit = ["--limit", arguments.limit] if arguments.limit else []
    with tempfile.TemporaryDirectory() as logs, ChatServer() as server:
        for host, command in host_commands(arguments.benchmark, server.url, logs).items():
            if arguments.only not in (None, host):
                continue
            server.requests.clear()
            cost = measure([*command, *limit], env)
            prompts = [request.text for request in server.requests]
            assert sorted(prompts) == sorted(in_file_order)
            print(f"{host:10} {new_share(prompts):6.1%} new (target: at most 15%) {cost}", flush=True)


if __name__ == "__main__":
    main()
