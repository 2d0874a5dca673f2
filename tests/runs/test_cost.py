import os
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from spatial_evals import Evaluation
from spatial_evals.runs.cost import Cost, Meter, estimate_tokens

# The counts are those of HuggingFaceTB/SmolLM2-135M-Instruct's tokenizer.
COUNTED = {
    "#12 office chair: black, at (-1.25, 0.80, 0.45), size 0.61 x 0.58 x 0.92; near #3, #17": 53,
    '{"id": 4, "label": "desk", "center": [1.5, -0.25, 0.4], "size": [1.6, 0.8, 0.75]}': 51,
    "I am sitting on the couch with a lamp on my left. What is behind me?": 18,
    "房间里一共有几盏灯？我左边的椅子是什么颜色的？": 42,
    "Какого цвета стул слева от меня?": 26,
    "Welche Farbe hat der Stuhl neben dem Schreibtisch am Fenster?": 22,
}


@pytest.mark.parametrize("text", COUNTED)
def test_the_estimate_is_within_a_quarter(text):
    assert estimate_tokens([text]) == pytest.approx(COUNTED[text], rel=0.25)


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
    wanted = sum(len(evaluation.prompt(item).text.split()) + 2 for item in evaluation.items)
    flags = ["--context", "blind", "--sample", 8, "--system", "Be brief.", "--tokenizer", tmp_path]
    found = run("check", "rooms", *flags, "--json").json
    assert (found["input_tokens"], found["tokens_estimated"]) == (wanted, False)
    twice = Meter(str(tmp_path)).cost(evaluation, epochs=2)
    assert sum([twice, twice], Cost()) == Cost(32, 4 * wanted, 0, str(tmp_path))


def test_a_folder_without_a_tokenizer_is_refused(run, tmp_path):
    outcome = run("check", "rooms", "--tokenizer", tmp_path)
    assert outcome.status == 2 and "tokenizer.json" in outcome.stderr
