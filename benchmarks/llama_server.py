"""Both hosts against llama.cpp's real server: equal prompts, a small window, and what the prefix cache saves.

    python benchmarks/llama_server.py DATA_DIR WORK_DIR [--server llama-server] [--scenes 3] [--questions 100]

It needs `llama-server` (conda-forge's llama.cpp), and the packages gguf, torch and safetensors to convert
SmolLM2-135M-Instruct once into WORK_DIR. A loopback relay notes each request and the server's own counts.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import requests
from prefix_cache import host_commands

from spatial_evals import Evaluation

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.servers import ChatServer, Response

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLY_TOKENS = 2
HOSTS = ("lm-eval", "Inspect")


def convert(target, layers):
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads(Path(hf_hub_download(MODEL, f"{name}.json")).read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    layers = layers or config["num_hidden_layers"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(layers)
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        if name.startswith("model.layers.") and int(name.split(".")[2]) >= layers:
            continue
        weights, kind = tensor.float().numpy(), None
        if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs a head's rotary dimensions another way
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        if weights.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            weights = gguf.quants.quantize(weights, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(arguments, window):
    """A new server, behind a relay whose ``answers`` are the server's."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} -c {window} -np 1 -t 1 -ub 16 --cache-ram 0 --offline".split()
    command = [arguments.server, "-m", arguments.model, *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def relay(request):
        answer = requests.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=request.payload)
        server.answers.append(answer.json())
        return Response(answer.content, answer.status_code, "application/json")

    try:
        while not is_ready(port):
            if process.poll() is not None:
                sys.exit(f"{arguments.server} did not start.")
            time.sleep(0.5)
        with ChatServer(relay) as server:
            server.answers = []
            yield server
    finally:
        process.kill()
        process.wait()


def is_ready(port):
    try:
        return requests.get(f"http://127.0.0.1:{port}/health").ok
    except requests.ConnectionError:
        return False


def run_host(host, server, arguments, limit=None, **options):
    command = host_commands("sqa3d", server.url, arguments.work_dir / "logs")[host]
    if host == "Inspect":
        command += ["--max-tokens", REPLY_TOKENS, "--max-connections", 1]
        command += [word for pair in options.items() for word in ("-T", "{}={}".format(*pair))]
    else:
        metadata = json.dumps({f"spatial_{name}": value for name, value in options.items()})
        command += ["--gen_kwargs", f"max_gen_toks={REPLY_TOKENS}", "--metadata", metadata]
    env = os.environ | {"SPATIAL_EVALS_DATA": str(arguments.data_dir.resolve()), "STUB_API_KEY": "none"}
    words = [str(word) for word in command + (["--limit", limit] if limit else [])]
    return subprocess.run(words, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def print_work(label, answers):
    total = sum(answer["usage"]["prompt_tokens"] for answer in answers)
    cached = sum(answer["usage"]["prompt_tokens_details"]["cached_tokens"] for answer in answers)
    seconds = sum(answer["timings"]["prompt_ms"] for answer in answers) / 1000
    print(
        f"{label:10} {len(answers)} prompts, {total - cached:,} of {total:,} tokens computed, {seconds:.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--scenes", type=int, default=3, help="how many, from those with the most questions")
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--window-questions", type=int, default=10, help="the first so many, whole")
    parser.add_argument("--max-objects", type=int, default=10)
    parser.add_argument("--layers", type=int, help="keep so many of the 30: the same tokens, for less work")
    parser.add_argument("--part", choices=["order", "window"], help="by default both")
    parser.add_argument("--only", choices=["file order", *HOSTS], help="by default all")
    arguments = parser.parse_args()
    arguments.work_dir.mkdir(parents=True, exist_ok=True)
    arguments.model = arguments.work_dir / f"model-{arguments.layers or 'whole'}.gguf"
    if not arguments.model.exists():
        convert(arguments.model, arguments.layers)
    if arguments.part != "window":
        compare_orders(arguments)
    if arguments.part != "order":
        for host in (host for host in HOSTS if arguments.only in (None, host)):
            with serving(arguments, 2048) as server:
                done = run_host(host, server, arguments, limit=arguments.window_questions)
            lines = done.stdout.split("\n")
            print(
                f"\n{host}, window 2,048: status {done.returncode}, {len(server.requests)} requests, ", end=""
            )
            print(f"{len(lines)} lines\n{done.stdout}", flush=True)


def compare_orders(arguments):
    evaluation = Evaluation("sqa3d", data_dir=arguments.data_dir, max_objects=arguments.max_objects)
    scenes = dict(Counter(item.scene_id for item in evaluation.items).most_common(arguments.scenes))
    items = [item for item in evaluation.items if item.scene_id in scenes][: arguments.questions]
    prompts = [evaluation.prompt(item).text for item in items]
    (ids := arguments.work_dir.resolve() / f"ids-{os.getpid()}.txt").write_text(
        "\n".join(item.id for item in items)
    )
    if arguments.only in (None, "file order"):
        with serving(arguments, 8192) as server:
            for prompt in prompts:
                requests.post(
                    server.url, json={"messages": [{"role": "user", "content": prompt}], "max_tokens": 1}
                )
        print_work("file order", server.answers)
    for host in (host for host in HOSTS if arguments.only in (None, host)):
        with serving(arguments, 8192) as server:
            done = run_host(host, server, arguments, subset=str(ids), max_objects=arguments.max_objects)
        assert done.returncode == 0, done.stdout
        assert sorted(request.text for request in server.requests) == sorted(prompts)
        print_work(host, server.answers)
        print(done.stdout[done.stdout.rindex("sqa3d test") :], flush=True)


if __name__ == "__main__":
    main()
