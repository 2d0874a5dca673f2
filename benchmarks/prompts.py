"""The cost of exporting every SQA3D test prompt, and the prompts' length in GPT-2 tokens.

python benchmarks/prompts.py DATA_FOLDER [--tokenizer tokenizer.json]
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measure import measure
from tokenizers import Tokenizer

VARIANTS = ([], ["--viewer", "relative"], ["--viewer", "none"], ["--relations", "none"], ["--format", "json"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data folder with SQA3D test and the object table")
    parser.add_argument("--tokenizer", default="openai-community/gpt2", help="a hub name or a tokenizer.json")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--default-only", action="store_true", help="leave out the other graph options")
    arguments = parser.parse_args()
    load = Tokenizer.from_file if Path(arguments.tokenizer).is_file() else Tokenizer.from_pretrained
    tokenizer = load(arguments.tokenizer)

    print("Targets, with default options: under 5 CPU s and 300 MB, and a median under 1,800 tokens.")
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "prompts.jsonl"
        export = [sys.executable, "-m", "spatial_evals", "export", "sqa3d", "--data-dir", arguments.data]
        for options in VARIANTS[:1] if arguments.default_only else VARIANTS:
            cost = measure([*export, "-o", output, *options], repeats=arguments.repeats)
            with output.open(encoding="utf-8") as lines:
                lengths = [len(tokenizer.encode(json.loads(line)["prompt"])) for line in lines]
            print(
                f"{' '.join(options) or 'default':18} {cost}  {len(lengths):,} prompts, "
                f"median {statistics.median(lengths):,.0f} tokens, longest {max(lengths):,}"
            )


if __name__ == "__main__":
    main()
