"""Models that a host runs itself, as a tiny Hugging Face model that says what a test tells it to."""

import json
import re
from types import SimpleNamespace

import pytest

from spatial_evals import Evaluation
from spatial_evals.errors import OptionError
from spatial_evals.plugins.hosts.reply_room import Room
from spatial_evals.records import Reply
from spatial_evals.scoring import load_report
from support.hosts import command_line, run_inspect, run_lm_eval
from support.servers import Response

CHAT = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]"
IDS = [f"room-0-5-{heading}" for heading in "abcd"]
REASONING = "".join(f"Object {number} is {number * 37 % 100} cm from me. " for number in range(20))


def after(text, tokens=64, stops=()):
    return Room(tokens, 4096, stops).after(Reply("", text, True), "The bed is at 1 and the lamp is at 2.")


@pytest.mark.parametrize(
    ("text", "room"),
    [
        ("The answer is:\n\n" * 10, None),
        ("It is left. It is right. It is left. It is left. It is right. It is left. It is", None),
        ("The cabinet is to my left, or else to my right.\n\n" * 2 + "The cabinet is to my right,", None),
        ("Is it the bed? It is not that one. Is it the lamp? It is not that one. Is it the", Room(256, 4096)),
        ("The bed is at 1 and the lamp is at", None),
        (REASONING, Room(256, 4096)),
        ("<think>" + "Hm. " * 30, Room(4096, 4096)),
        ("<think>Hm.</think>It is it is it is it is it is it is", Room(4096, 4096)),
    ],
)
def test_a_reply_gets_more_room_unless_it_is_going_nowhere(text, room):
    assert after(text) == room


def test_a_trace_is_free_of_the_stop_and_asking_ends():
    assert after("<think>", stops=("\n",)) == Room(4096, 4096)
    assert after("<think>", 4096) is after(REASONING, 4096) is None


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A token is a byte. ``says`` maps a prompt to all that the model would write."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>")
    seen = SimpleNamespace(says=None, calls=[])
    real = transformers.GenerationMixin.generate

    def generate(self, input_ids, **settings):
        prompts = tokenizer.batch_decode(input_ids, skip_special_tokens=True)
        limit = settings.get("max_new_tokens") or settings["max_length"] - input_ids.shape[1]
        seen.calls += [(prompt, limit, settings["do_sample"]) for prompt in prompts]
        if not seen.says:
            return real(self, input_ids=input_ids, **settings)
        rows = [[*tokenizer.encode(seen.says(prompt)), 256][:limit] for prompt in prompts]
        written = torch.tensor([row + [256] * (max(map(len, rows)) - len(row)) for row in rows])
        whole = torch.cat([input_ids, written], 1)
        return (
            SimpleNamespace(sequences=whole, logits=None, hidden_states=None)
            if "max_new_tokens" in settings
            else whole
        )

    def save(template=None, window=4096):
        torch.manual_seed(0)
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        config = transformers.LlamaConfig(
            vocab_size=257, max_position_embeddings=window, eos_token_id=256, **sizes
        )
        tokenizer.chat_template = template
        for part in (transformers.LlamaForCausalLM(config), tokenizer):
            part.save_pretrained(tmp_path / "model")
        seen.has_template = bool(template)
        return seen

    monkeypatch.setattr(transformers.GenerationMixin, "generate", generate)
    seen.save, seen.folder = save, str(tmp_path / "model")
    return seen


def in_lm_eval(model, limit=1, **options):
    arguments = {"pretrained": model.folder, "device": "cpu"}
    run_args = {"apply_chat_template": model.has_template}
    return run_lm_eval(
        "rooms", "hf", limit, arguments, run_args, **{"context": "blind", "subset": IDS} | options
    )


def in_inspect(model, limit=1, **options):
    arguments = {"model_path": model.folder, "device": "cpu"}
    run_args = {"max_connections": 1}  # or it waits for a batch to fill
    return run_inspect(
        "rooms", "hf/tiny", limit, arguments, run_args, **{"context": "blind", "subset": IDS} | options
    )


hosts = pytest.mark.parametrize("host", [in_lm_eval, in_inspect])
slow = pytest.mark.slow


def right():
    return Evaluation("rooms", subset=IDS).items[0].references[0]


@slow
@hosts
def test_a_local_models_usage_is_only_what_is_measured(host, model, capfd):
    model.save(CHAT).says = lambda prompt: "left"
    host(model)
    rest = r"[\d.]+ seconds" if host is in_lm_eval else "5 output tokens"
    line = f"Per item: {len(model.calls[0][0].encode())} input tokens, {rest}\n"
    assert re.search(line, "".join(capfd.readouterr()))


@slow
@hosts
def test_a_model_runs_greedily_and_a_loop_ends_early(host, model):
    model.save(CHAT).says = None
    assert host(model).metrics["missing"] == 0
    assert not any(samples for _, _, samples in model.calls)
    model.says, model.calls[:] = lambda prompt: "left and " * 1000, []
    assert host(model).metrics["truncated"] == 1
    assert [limit for _, limit, _ in model.calls] == [64]


@slow
@hosts
@pytest.mark.parametrize(
    ("template", "thought", "tries"),
    [
        (CHAT, "<think>" + "Hm. " * 300 + "</think>", 2),
        (CHAT + "<think>", "Hm. " * 300 + "</think>", 1),
        (CHAT, REASONING + "\nAnswer: ", 3),
    ],
    ids=["opens its trace", "is given an open trace", "reasons in prose"],
)
def test_a_model_that_thinks_first_is_not_cut_short(host, template, thought, tries, model):
    model.save(template).says = lambda prompt: thought + right()
    assert (host(model).metrics["accuracy"], len(model.calls)) == (100, tries)


@slow
def test_a_base_model_gets_a_cue_and_a_stop_and_the_signature_says_so(model):
    going_on = "\nQuestion: Where is the bed?\nAnswer: left" * 9
    model.save().says = lambda prompt: f" {right()}" * prompt.endswith("\nAnswer:") + going_on
    runs = [host(model) for host in (in_lm_eval, in_inspect)]
    assert [run.metrics["accuracy"] for run in runs] == [100, 100]
    assert model.calls[0][0] == model.calls[1][0]
    assert runs[0].signature == runs[1].signature == load_report(runs[1].raw.location).signature
    plain = in_lm_eval(model, cue=False)
    assert runs[0].signature == plain.signature.replace("prompt:v1", "prompt:v1(cue=yes)") != plain.signature
    assert (plain.metrics["accuracy"], plain.metrics["unparsed"]) == (0, 1)


@slow
def test_a_template_without_a_system_role_loses_no_system_message(model):
    strict = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
    model.save(strict + CHAT).says = lambda prompt: "left"
    in_lm_eval(model, system="Be brief.")
    assert model.calls[0][0].startswith("[user]Be brief.\n\nAnswer a question")


@slow
def test_inspect_scores_no_prompt_beyond_the_window_and_sends_no_pictures(model, tmp_path):
    model.save(CHAT, window=128)
    given = ["--model", "hf/tiny", "-M", f"model_path={model.folder}", "--log-dir", tmp_path, "--limit", 1]
    for context, words in (("blind", "window is 128"), ("bev", "takes no pictures")):
        status, output = command_line(
            "inspect", "eval", "spatial_evals/rooms", "-T", f"context={context}", "--display", "none", *given
        )
        assert status == 2 and words in " ".join(output.split())
    assert not model.calls


@slow
def test_the_audit_runs_a_base_model(model, run, tmp_path):
    model.save(window=16384).says = lambda prompt: " left\nQuestion:"
    flags = ["--model", "hf/tiny", "-M", f"model_path={model.folder}", "--max-connections", 1]
    result = run(
        "audit", "rooms", *flags, "--subset", ",".join(IDS), "--log-dir", tmp_path / "logs", "--json"
    )
    assert result.status == 0 and "cue=yes" in json.dumps(result.json)


class Knowing:
    """Log-likelihoods that favour each item's right answer."""

    def __init__(self, evaluation):
        self.right = {evaluation.prompt(item).text: item.references[0] for item in evaluation.items}
        self.offered = {}

    def __call__(self, requests):
        for prompt, answer in (request.args for request in requests):
            self.offered.setdefault(prompt, []).append(answer)
        return [(-1.0 if one.args[1] == f" {self.right[one.args[0]]}" else -2.0, False) for one in requests]


@slow
def test_likelihood_chooses_among_every_kind_of_answer(monkeypatch, tmp_path):
    from lm_eval.models.dummy import DummyLM

    knowing = Knowing(Evaluation("rooms", cue=True))
    monkeypatch.setattr(DummyLM, "loglikelihood", knowing)
    monkeypatch.setattr(DummyLM, "generate_until", lambda self, requests: 1 / 0)
    task = "spatial_evals.plugins.hosts.lm_eval.task.SpatialTask"
    (tmp_path / "mine.yaml").write_text(
        f"task: mine\nclass: !function {task}\ndataset_path: rooms\noutput_type: multiple_choice\n"
    )
    flags = ["--include_path", tmp_path, "--log_samples", "--output_path", tmp_path / "out", "--limit", 56]
    status, output = command_line(
        "lm_eval", "--model", "dummy", "--tasks", "mine", *flags, "--seed", "0,0,None,0"
    )
    report = load_report(tmp_path / "out", extract="answer")
    assert (status, report["accuracy"], len(report.breakdown["type"])) == (0, 100, 7)
    assert "likelihood:yes" in report.signature and report.signature in output
    assert {len(answers) for answers in knowing.offered.values()} == {4, 11, 20}


def test_the_possible_answers_hold_the_right_one_and_are_the_same_at_every_heading():
    evaluation, by_group = Evaluation("rooms"), {}
    for item in evaluation.items:
        answers = evaluation.benchmark.possible_answers(item.question)
        assert item.references[0] in answers and by_group.setdefault(item.group, answers) == answers


@slow
def test_likelihood_is_a_real_models_and_is_refused_where_there_is_none(model, chat_server):
    assert in_lm_eval(model.save(), 4, likelihood=True).metrics["accuracy"] == 25
    assert not model.calls
    with pytest.raises(OptionError, match="start of the scene"):
        in_lm_eval(model.save(window=128), likelihood=True)
    with pytest.raises(OptionError, match="A chat API gives none"):
        run_lm_eval("rooms", chat_server, 1, likelihood=True)
    with pytest.raises(OptionError, match="are open"):
        run_lm_eval("ideal_bench", "dummy", 1, likelihood=True, split="rooms", context="blind")
    with pytest.raises(Exception, match="Only lm-eval"):
        run_inspect("rooms", chat_server, 1, likelihood=True)
    assert not chat_server.requests


@slow
@pytest.mark.parametrize(
    ("status", "logprobs", "words"),
    [
        (500, None, "HTTP 500"),
        (200, None, "no log-likelihoods"),
        (200, {"token_logprobs": [-0.1], "top_logprobs": [{"a": -0.1}]}, "no log-likelihoods"),
    ],
    ids=["is down", "has none", "ignores echo"],
)
def test_a_server_without_log_likelihoods_gets_no_score(status, logprobs, words, model, chat_server):
    body = json.dumps({"choices": [{"index": 0, "text": "a", "logprobs": logprobs}]}).encode()
    chat_server.reply = lambda request: Response(body, status, "application/json")
    arguments = f"model=stub,base_url={chat_server.url},tokenizer={model.save().folder},max_retries=1"
    flags = ["--metadata", "spatial_likelihood=true", "--limit", 1, "--seed", "0,0,None,0"]
    served = ["--model", "local-completions", "--model_args", f"{arguments},max_length=99999"]
    status, output = command_line("lm_eval", "--tasks", "rooms", *served, *flags)
    assert status == 2 and words in output
