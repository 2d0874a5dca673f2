"""Peak memory of all of ScanQA val with multiview in lm-eval, against a loopback server.

python benchmarks/rendering_memory.py DATA_FOLDER
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import measure

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.servers import ChatServer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data folder with ScanQA and its scenes")
    data = parser.parse_args().data.absolute()
    images = []

    def reply(request) -> str:
        images.append(len(request.images))
        return "chair"

    with ChatServer(reply, keep_requests=False) as server, tempfile.TemporaryDirectory() as scratch:
        model = f"model=stub,base_url={server.url}/v1/chat/completions,num_concurrent=8"
        command = [sys.executable, "-m", "lm_eval", "--tasks", "scanqa_multiview", "--apply_chat_template"]
        command += ["--model", "local-chat-completions", "--model_args", model]
        command += ["--log_samples", "--output_path", scratch]
        cost = measure(command, {"SPATIAL_EVALS_DATA": str(data), "SPATIAL_EVALS_CACHE": f"{scratch}/cache"})
    print(f"{len(images):,} requests with {sum(images):,} images, from an empty cache: {cost}")


if __name__ == "__main__":
    main()
