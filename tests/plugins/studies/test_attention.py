import gzip
import json

import numpy as np
import pytest
from PIL import Image

from spatial_evals.evaluation import Evaluation


@pytest.fixture(scope="module")
def golden(reference_data):
    return json.loads(gzip.decompress((reference_data / "golden" / "attention.json.gz").read_bytes()))


def write_case(folder, qid, to_keys, shuffled, targets=1):
    """One layer and head. Both response positions attend to the keys as given."""
    attentions = np.zeros((1, 1, 1, len(to_keys), len(to_keys)))
    attentions[..., -2:, :] = to_keys
    bounds = [0, len(shuffled) + 1, len(to_keys) - 2]
    arrays = {"token_idxes": [bounds], "obj_ids": [[7] * targets], "shuffled_idxes": [shuffled]}
    np.savez(folder / f"{qid}.npz", qid=[qid], all_attentions=attentions, **arrays)


def write_answers(path, **predictions):
    records = [
        {"source": qid, "response_gt": ["chair"], "response_pred": text} for qid, text in predictions.items()
    ]
    path.write_text(json.dumps(records))
    return path


def test_attention_matches_upstream_from_the_authors_layout(golden, run, tmp_path):
    torch = pytest.importorskip("torch")
    cache = tmp_path / "Attention_cache" / "relspatialqa_shuffled_token"
    cache.mkdir(parents=True)
    for case in golden["cases"]:
        tensors = {
            name: value if name in ("qid", "question") else torch.tensor(value)
            for name, value in case.items()
        }
        torch.save(tensors, cache / f"{case['qid'][0]}.pth")
    (tmp_path / "Attention_eval_result").mkdir()
    (tmp_path / "Attention_eval_result" / "relspatialqa.json").write_text(json.dumps(golden["results"]))
    found = run("attention", cache, "--json").json
    for name in ("sink", "target_scanqa", "target_relative", "window"):
        for part, expected in golden["expected"][name].items():
            assert found[name.removesuffix("_scanqa")][part] == pytest.approx(expected, abs=1e-5), (
                name,
                part,
            )


@pytest.mark.slow
def test_the_lens_matches_upstream(golden, run, tmp_path):
    (tmp_path / "case.json").write_text(json.dumps(golden["logit_lens_input"] | {"qid": ["q"]}))
    found = run(
        "logit-lens", tmp_path / "case.json", "--head", tmp_path / "case.json", "--json", "-o", tmp_path
    ).json
    assert found["q"]["logit_lens"] == golden["expected"]["logit_lens"]
    assert Image.open(tmp_path / "q.png").width > 500


@pytest.mark.slow
def test_sink_and_target_are_told_apart(run, tmp_path):
    write_case(tmp_path, "right", [0.4, 0.1, 0.1, 0.4, 0, 0], shuffled=[1, 2, 0])
    write_case(tmp_path, "wrong", [0.0, 0.6, 0.2, 0.1, 0.1, 0, 0], shuffled=[3, 0, 1, 2], targets=2)
    answers = write_answers(tmp_path / "answers.json", right="the chair", wrong="desk")
    found = run("attention", tmp_path, "--results", answers, "--json", "-o", tmp_path / "out").json
    assert found["sink"] == {
        "success": pytest.approx([0.5]),
        "failure": pytest.approx([1.6]),
        "all": pytest.approx([1.05]),
    }
    assert (found["target"]["success"], found["target"]["failure"]) == (
        pytest.approx([2.0]),
        pytest.approx([0.6]),
    )
    assert found["window"]["slide"] == pytest.approx([1.05, 0.55, 1.2, 0.2, 1.3])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "attention.json",
        "sink.png",
        "target.png",
        "window.png",
    }


def test_an_empty_class_is_null_and_faults_are_named(run, tmp_path):
    write_case(tmp_path, "only", [0.4, 0.1, 0.1, 0.4, 0, 0], shuffled=[1, 2, 0])
    assert "--results" in run("attention", tmp_path).stderr
    answers = write_answers(tmp_path / "answers.json", only="chair")
    assert run("attention", tmp_path, "--results", answers, "--json").json["target"]["failure"] is None
    assert "1 of 1 cases are right" in run("attention", tmp_path, "--results", answers).stdout
    write_case(tmp_path, "short", [0.5, 0.5, 0], shuffled=[1, 2, 0])
    outcome = run("attention", tmp_path, "--results", answers)
    assert outcome.status == 2 and "short.npz does not have the layout" in outcome.stderr


def test_scanreqa_results_hold_base_questions_beside_the_relative_ones(run, tmp_path):
    base = "val-scene0000-1"
    answers = write_answers(tmp_path / "answers.json", **{base: "desk", f"{base}-0": "chair"})
    run("score", "scanreqa_rel", answers, "--inline-references", "-o", tmp_path / "result.json")
    for qid in (base, f"{base}-0"):
        write_case(tmp_path, qid, [0.4, 0.1, 0.1, 0.4, 0, 0], shuffled=[1, 2, 0])
    found = run("attention", tmp_path, "--json").json
    assert found["counts"] == {"cases": 2, "success": 1, "failure": 1}
    assert found["target_relative"] == {"success": pytest.approx([2.0]), "failure": None}


@pytest.fixture
def tiny_model(tmp_path):
    """A random Llama with a word-level tokeniser, whose final norm is far from the identity."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    rooms = Evaluation("rooms")
    words = ["<end>", *sorted({word for item in rooms.items[:4] for word in rooms.prompt(item).text.split()})]
    inner = Tokenizer(
        models.WordLevel({word: number for number, word in enumerate(words)}, unk_token="<end>")
    )
    inner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<end>")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(words), eos_token_id=0, initializer_range=0.5, **sizes)
    model = transformers.LlamaForCausalLM(config)
    model.model.norm.weight.data = 3 * torch.randn(16)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.slow
def test_capture_feeds_both_analyses(run, tiny_model, tmp_path):
    cache = tmp_path / "cache"
    arguments = [
        "capture",
        "rooms",
        "--model",
        tiny_model,
        "--limit",
        2,
        "--max-tokens",
        4,
        "--hidden-states",
        "-o",
        cache,
    ]
    assert run(*arguments).status == 0
    assert "not an empty folder" in run(*arguments).stderr

    rooms = Evaluation("rooms")
    case, other = (np.load(cache / name) for name in ("00000.npz", "00001.npz"))
    order = case["selected_obj_ids"][0][case["shuffled_idxes"][0]].tolist()
    assert (
        order != sorted(order) and order != other["selected_obj_ids"][0][other["shuffled_idxes"][0]].tolist()
    )
    lines = {
        int(line.split()[0][1:]): line
        for line in rooms.prompt(rooms.items[0]).text.splitlines()
        if line[:1] == "#"
    }
    assert np.diff(case["slot_spans"][0]).ravel().tolist() == [
        len(lines[object_id].split()) for object_id in order
    ]
    assert case["all_attentions"].sum(axis=-1) == pytest.approx(1, abs=1e-5)

    assert run("attention", cache, "--json").json["counts"]["cases"] == 2
    for found in run("logit-lens", cache, "--model", tiny_model, "--json").json.values():
        last = found["logit_lens"][-1]
        assert [token for token in last[last.index("###") + 1 :] if token != "<end>"] == found[
            "output_pred"
        ].split()
