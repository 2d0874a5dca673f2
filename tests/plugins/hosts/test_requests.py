"""What the hosts send, in which order, and how a result records it."""

import base64
import gzip
import json
import re
from itertools import groupby
from pathlib import Path

import pytest
from inspect_ai.model import ModelAPI
from inspect_ai.solver import chain_of_thought, generate, use_tools
from inspect_ai.tool import think
from lm_eval.tasks import TaskManager

from spatial_evals import Evaluation, prompt_changes
from spatial_evals.errors import InputError, OptionError
from spatial_evals.scoring import load_report
from support import scans
from support.hosts import inspect_command, lm_eval_command, run_inspect, run_lm_eval
from support.servers import FAULTS, Response

pytestmark = pytest.mark.slow

BLIND = {"context": "blind", "limit": 2}
FEW = ",".join(f"room-0-5-{heading}" for heading in "abcd")  # or Inspect would build 1,000 prompts


def test_a_system_message_is_signed_alike_in_both_hosts_and_reported(run, chat_server, tmp_path):
    plain = Evaluation("rooms", subset=[item.id for item in Evaluation("rooms").items[:2]])
    signatures = set()
    for host, flag in ((inspect_command, "--system-message"), (lm_eval_command, "--system_instruction")):
        _, output = host(chat_server, tmp_path / host.__name__, "--limit", 2, flag, "Think like a surveyor.")
        report = load_report(tmp_path / host.__name__, protocol=plain.settings.protocol, extract="answer")
        assert f"Signature: {report.signature}\n" in output
        signatures.add(report.signature)
        report.save(tmp_path / "result.json")
        shown = prompt_changes.as_sent(
            load_report(tmp_path / "result.json").sent, plain.items[0].id, plain.prompt(plain.items[0])
        )
        assert shown == f"[system]\nThink like a surveyor.\n\n[user]\n{plain.prompt(plain.items[0]).text}"
    (signature,) = signatures
    assert re.sub(r"\|sent:\w{8}", "", signature) == plain.signature != signature

    assert run("report", tmp_path / "result.json", "-o", tmp_path / "page.html").status == 0
    packed = re.findall(r"H4sI[\w+/=]+", (tmp_path / "page.html").read_text())
    assert any(b"like a surveyor" in gzip.decompress(base64.b64decode(text)) for text in packed)


def test_each_solver_that_changes_the_prompt_has_its_own_signature(chat_server):
    solvers = [
        generate(),
        [chain_of_thought(), generate()],
        [use_tools(think()), generate()],
        [generate()] * 2,
    ]
    results = [run_inspect("rooms", chat_server, 1, None, {"solver": one}, subset=FEW) for one in solvers]
    assert ["|sent:" in result.signature for result in results] == [False, True, True, True]
    assert len({result.signature for result in results}) == 4
    assert load_report(results[1].raw.location).signature == results[1].signature
    longer = run_inspect("rooms", chat_server, 2, None, {"solver": solvers[1]}, subset=FEW)
    assert longer.signature.partition("|subset")[0] == results[1].signature.partition("|subset")[0]


def test_an_earlier_log_with_a_system_message_is_signed_on_rescoring(tmp_path):
    log = json.loads(
        gzip.decompress((Path(__file__).parents[2] / "released/0.1.0/inspect.json.gz").read_bytes())
    )
    for name, system in (("plain", None), ("changed", "Guess.")):
        log["plan"]["config"]["system_message"] = system
        (tmp_path / name).write_text(json.dumps(log))
        report = load_report(tmp_path / name)
        assert ("sent" in report.signature_fields) == bool(system)
        assert report.generation == {"max_tokens": 8192, "temperature": 0}


def test_generation_settings_are_recorded_compared_and_not_merged(run, chat_server, tmp_path):
    inspect_command(
        chat_server,
        tmp_path / "a",
        "-T",
        f"subset={FEW}",
        "--limit",
        2,
        "--temperature",
        0.7,
        "--max-tokens",
        9,
    )
    lm_eval_command(
        chat_server, tmp_path / "b", "--limit", 2, "--gen_kwargs", "temperature=0.2,max_gen_toks=9"
    )
    assert load_report(tmp_path / "a").generation == {"temperature": 0.7, "max_tokens": 9}
    assert load_report(tmp_path / "b").generation == {"temperature": 0.2, "max_tokens": 9}
    compared = run("compare", tmp_path / "a", tmp_path / "b", "--json").json
    assert compared["generation_differences"] == {"temperature": [0.7, 0.2]}
    with pytest.raises(InputError, match=r"temperature is 0\.7 in one and 0\.2 in the other"):
        load_report([tmp_path / "a", tmp_path / "b"], model="stub")


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_a_scenes_questions_go_together_and_the_limit_means_the_same(host, chat_server, tmp_path):
    data = scans.write_data_folder(tmp_path, [f"scene{number:04d}_00" for number in range(3)])
    path = data / "scanqa" / "ScanQA_v1.0_val.json"
    rows = json.loads(path.read_text())
    rows = [row | {"question": f"Is this {row['scene_id']}, {at}?"} for at, row in enumerate(rows)]
    rows = rows[0::4] + rows[1::4] + rows[2::4] + rows[3::4]
    path.write_text(json.dumps(rows))
    serial = {"max_samples": 1} if host is run_inspect else {}
    host("scanqa", chat_server, 8, None, serial, data_dir=str(data), context="blind")
    asked = [re.search(r"Is this (\w+), \d+\?", request.text) for request in chat_server.requests]
    assert sorted(found[0] for found in asked) == sorted(row["question"] for row in rows[:8])
    assert (
        len(list(groupby(found[1] for found in asked)))
        == 3
        < len(list(groupby(r["scene_id"] for r in rows[:8])))
    )


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
@pytest.mark.parametrize(("name", "options"), [("rooms", {}), ("ideal_bench", {"split": "rooms"})])
def test_the_defaults_fit_a_window_of_8192(host, name, options, chat_server):
    def like_vllm(request):
        return (
            FAULTS["window"][0]
            if len(request.text) // 2 + request.payload.get("max_tokens", 1) > 8192
            else "a"
        )

    chat_server.reply = like_vllm
    result = host(name, chat_server, **BLIND, **options)
    assert result.metrics["missing"] == 0
    stored = result.raw.eval.metadata if host is run_inspect else result.raw["configs"][name]["metadata"]
    held = chat_server.requests[-1].payload.get("max_tokens")
    assert stored["spatial_evals"]["generation"].get("max_tokens") == held


def test_inspect_warns_where_it_drops_the_temperature(chat_server, caplog):
    model = {"model": "openai/gpt-5-chat-latest", "model_base_url": chat_server.url}
    import inspect_ai

    (log,) = inspect_ai.eval(
        "spatial_evals/rooms",
        task_args={"subset": FEW},
        limit=1,
        model_args={"api_key": "none", "responses_api": False},
        **model,
    )
    assert "temperature" not in chat_server.requests[0].payload
    report = load_report(log.location)
    assert report.generation["temperature"] is None
    assert any("does not send the temperature 0" in warning for warning in report.warnings)


def test_a_thinking_budget_gets_the_providers_room_beyond_a_benchmarks_limit(chat_server, monkeypatch):
    monkeypatch.setattr(ModelAPI, "max_tokens_for_config", lambda self, config: 48_000)
    thinking = {"reasoning_effort": "high"}
    for name, options in (("rooms", {}), ("ideal_bench", {"split": "rooms"})):
        run_inspect(name, chat_server, 1, None, thinking, context="blind", **options)
    assert [request.payload["max_tokens"] for request in chat_server.requests] == [48_000] * 2


def through(backend, name, server, **arguments):
    import lm_eval

    manager = TaskManager(include_defaults=False, metadata={"spatial_size": 64})
    arguments = {"tasks": ["rooms_blind"], "apply_chat_template": True} | arguments
    model_args = {"model": name, "base_url": server.url, "tokenizer_backend": None}
    return lm_eval.simple_evaluate(
        backend, model_args, task_manager=manager, limit=1, torch_random_seed=None, **arguments
    )


@pytest.mark.parametrize("name", ["gpt-4o", "Qwen2.5-VL-7B", "gpt-5-mini"])
def test_lm_evals_requests_to_openai_do_not_depend_on_the_name(name, chat_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    results = through("openai-chat-completions", name, chat_server, tasks=["rooms_bev"])
    (request,) = chat_server.requests
    assert request.images and "stop" not in request.payload and request.payload["temperature"] == 0
    assert results["configs"]["rooms_bev"]["metadata"]["spatial_evals"]["generation"] == {"temperature": 0}


def test_lm_evals_requests_to_anthropic(chat_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "left"}]
    rejection = b'{"error": {"message": "`temperature` may only be set to 1 when thinking is enabled."}}'
    chat_server.reply = lambda request: (
        Response(rejection, 400)
        if "temperature" in request.payload
        else Response(json.dumps({"content": blocks}).encode())
    )
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 10_000}}
    results = through("anthropic-chat", "claude", chat_server, gen_kwargs=thinking)
    payload = chat_server.requests[-1].payload
    assert payload["max_tokens"] > 10_000 and not payload.keys() & {"stop_sequences", "temperature"}
    assert results["samples"]["rooms_blind"][0]["resps"] == [["left"]]
    with pytest.raises(OptionError, match="--apply_chat_template"):
        through("anthropic-chat", "claude", chat_server, apply_chat_template=False)


def test_lm_evals_requests_for_plain_completions(chat_server):
    chat_server.reply = lambda request: Response(
        json.dumps({"choices": [{"index": 0, "text": "left"}]}).encode()
    )
    results = through("local-completions", "base", chat_server, apply_chat_template=False)
    assert results["samples"]["rooms_blind"][0]["resps"] == [["left"]]
    payload = chat_server.requests[0].payload
    assert payload["prompt"].endswith("\nAnswer:") and (payload["stop"], payload["max_tokens"]) == (
        ["\n"],
        64,
    )


@pytest.mark.parametrize(("replicas", "sizes"), [(1, [2, 1]), (2, [3])])
def test_a_back_end_that_loads_its_model_for_each_call_gets_one_call(replicas, sizes, monkeypatch):
    from lm_eval.models.dummy import DummyLM

    calls = []
    monkeypatch.setattr("spatial_evals.plugins.hosts.lm_eval.local._IMAGE_REQUESTS_PER_CALL", 2)
    monkeypatch.setattr(
        DummyLM, "generate_until", lambda self, some: calls.append(len(some)) or ["left"] * len(some)
    )
    for name, value in {"data_parallel_size": replicas, "MULTIMODAL": True}.items():
        monkeypatch.setattr(DummyLM, name, value, raising=False)
    run_lm_eval("rooms_bev", "dummy", 3, size=64)
    assert calls == sizes


@pytest.mark.parametrize("host", [run_inspect, run_lm_eval])
def test_brief_keeps_the_main_metrics_and_the_summary_their_intervals(host, capsys):
    metrics = host("rooms", "spatial/geometry", limit=24, brief=True).metrics
    names = {name for name in metrics if not name.endswith("_stderr")}
    counts = {"items", "missing", "unparsed", "truncated", "from_prose", "incomplete_groups"}
    assert names == {"accuracy", "vrs", *counts}
    assert metrics["accuracy_stderr"] == 0
    assert re.search(r"accuracy +100.00 +95% interval [\d.]+ to 100.00", capsys.readouterr().err)


def test_the_groups_are_brief_unless_told_otherwise(tmp_path):
    from support.grounding import write_grounding

    data = {"spatial_data_dir": str(write_grounding(tmp_path))}
    for metadata, brief in ((data, True), (data | {"spatial_brief": False}, False)):
        tasks = TaskManager(include_defaults=False, metadata=metadata).load(["spatial_grounding"])["tasks"]
        assert {"scanrefer", "nr3d", "multi3drefer"} <= tasks.keys()
        assert {task.evaluation.settings.brief for task in tasks.values()} == {brief}


def test_a_token_limit_in_the_model_arguments_holds(chat_server):
    run_lm_eval("rooms", chat_server, model_args={"max_gen_toks": 77}, **BLIND)
    assert chat_server.requests[0].payload["max_tokens"] == 77
