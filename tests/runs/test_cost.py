import os
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from spatial_evals import Evaluation
from spatial_evals.runs.cost import Cost, Meter, estimate_tokens


def test_the_estimate_is_a_token_for_two_bytes():
    assert estimate_tokens(["#12 desk", "椅子"]) == [8 / 2, 6 / 2]


def test_the_estimate_is_close_for_scene_graphs():
    counted = 10_518  # by HuggingFaceTB/SmolLM2-135M-Instruct's tokenizer
    cost = Meter().cost(Evaluation("rooms", context="graph", sample=8))
    assert cost.input_tokens == pytest.approx(counted, rel=0.1)


def test_check_counts_pictures_without_drawing_them(run):
    cache = Path(os.environ["SPATIAL_EVALS_CACHE"])
    before = set(cache.rglob("*.png"))
    found = run("check", "rooms", "--context", "multiview", "--separate", "--sample", 8, "--json").json
    assert (found["requests"], found["images"], found["tokens_estimated"]) == (8, 32, True)
    assert set(cache.rglob("*.png")) == before
    assert "an estimate" in run("check", "rooms", "--context", "blind", "--sample", 8).stdout


def test_a_tokenizer_counts_exactly_whatever_its_own_limit(run, tmp_path):
    words = Tokenizer(models.WordLevel({"?": 0}, "?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.enable_truncation(5)
    words.save(str(tmp_path / "tokenizer.json"))
    evaluation = Evaluation("rooms", context="blind", sample=8, system="Be brief.")
    lengths = [len(evaluation.prompt(item).text.split()) + 2 for item in evaluation.items]
    wanted = sum(lengths)
    flags = ["--context", "blind", "--sample", 8, "--system", "Be brief.", "--tokenizer", tmp_path]
    found = run("check", "rooms", *flags, "--json").json
    assert (found["input_tokens"], found["tokens_estimated"]) == (wanted, False)
    once = Meter(str(tmp_path)).cost(evaluation)
    assert sum([once, once], Cost()) == Cost(16, 2 * wanted, 0, str(tmp_path), longest=max(lengths))
    assert f"The longest prompt has {max(lengths)} tokens." in run("check", "rooms", *flags).stdout


def test_a_folder_without_a_tokenizer_is_refused(run, tmp_path):
    outcome = run("check", "rooms", "--tokenizer", tmp_path)
    assert outcome.status == 2 and "tokenizer.json" in outcome.stderr
