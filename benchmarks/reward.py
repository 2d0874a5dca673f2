"""Completions that `Reward` scores in a CPU second, in a trainer's batches and one by one.

python benchmarks/reward.py [DATA]
"""

import random
import sys
import time

from spatial_evals import Evaluation, Reward

THOUGHT = "The table is at (1.20, 0.45) and I face 90 degrees, so its bearing is to one side. " * 12
FORMS = {"bare": "{}", "reasoned": f"{THOUGHT}\nAnswer: {{}}", "thinking": f"<think>{THOUGHT}</think>\n{{}}"}
CASES = {"twins": {"split": "train", "pairs": 200}, "rooms": {"split": "train"}}
if sys.argv[1:]:
    splits = {"sqa3d": "val", "scanqa": "val", "scanrefer": "val", "multi3drefer": "val", "vsibench": "test"}
    CASES |= {name: {"split": split, "data_dir": sys.argv[1]} for name, split in splits.items()}

for name, options in CASES.items():
    options |= {"context": "blind"}
    reward, evaluation, dice = Reward(name, **options), Evaluation(name, **options), random.Random(0)
    ids = [item.id for item in evaluation.items]
    answers = [evaluation.benchmark.right_replies(item)[0] for item in evaluation.items[:500]]
    reward(answers[:1], ids[:1])
    rates = []
    for form, text in FORMS.items():
        for batch in (64, 1) if form == "bare" else (64,):
            texts, asked = [text.format(a) for a in dice.choices(answers, k=1024)], dice.choices(ids, k=1024)
            start = time.process_time()
            for at in range(0, 1024, batch):
                reward(completions=texts[at : at + batch], id=asked[at : at + batch])
            rates.append(f"{form}{' singly' * (batch == 1)} {1024 / (time.process_time() - start):,.0f}")
    print(f"{name}: {', '.join(rates)}")
