"""pycocoevalcap as a cross-check: its own BLEU, ROUGE-L and CIDEr, and its two Java programs.

Its wrappers of those programs are not used. They write into the package's folder, and a line break in one
answer makes them hang or score every later answer against the wrong question.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import threading
import weakref
from collections.abc import Sequence
from functools import cache

from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS

from spatial_evals.errors import MissingDataError, SpatialEvalsError
from spatial_evals.scorers.captions.engine import Engine
from spatial_evals.scorers.captions.meteor import Counts
from spatial_evals.scorers.captions.meteor_data import JAR, installed
from spatial_evals.scorers.captions.ptb import one_line
from spatial_evals.scorers.metric import Statistics

# METEOR dies in a locale with a decimal comma.
_JAVA = ("java", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8", "-Xmx2G")
_TOKENISER = ("edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase")
_UNSENDABLE = re.compile("[\r\n\ud800-\udfff]")
_REMEDY = "Install a working Java, or leave caption_engine at builtin, which needs none."


class _MeteorProgram:
    """Kept running, since it takes seconds to start."""

    def __init__(self) -> None:
        command = [*_JAVA, "-jar", str(installed(JAR)), "-", "-", "-stdio", "-l", "en", "-norm"]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._lock = threading.Lock()
        weakref.finalize(self, self._process.communicate)

    def ask(self, line: str) -> Counts:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            try:
                self._process.stdin.write(f"{line}\n".encode())
                self._process.stdin.flush()
                counts = self._process.stdout.readline().split()
            except OSError:
                counts = []
        if len(counts) != 23:
            raise SpatialEvalsError(f"pycocoevalcap's METEOR stopped without an answer. {_REMEDY}")
        return tuple(int(float(count)) for count in counts)


_meteor_program = cache(_MeteorProgram)


class CocoEngine(Engine):
    def check(self) -> None:
        super().check()
        if shutil.which("java") is None:
            raise MissingDataError(f"caption_engine=pycocoevalcap needs `java` on the path. {_REMEDY}")

    @staticmethod
    def tokenise(texts: Sequence[str]) -> list[str]:
        command = [*_JAVA, "-cp", str(installed("tokenizer/stanford-corenlp-3.4.1.jar")), *_TOKENISER]
        source = "\n".join(map(one_line, texts)).encode()
        done = subprocess.run(command, input=source, capture_output=True, check=False)
        lines = done.stdout.decode().split("\n")
        if done.returncode or len(lines) < len(texts) or any(lines[len(texts) :]):
            raise SpatialEvalsError(f"pycocoevalcap's tokeniser did not return one line an answer. {_REMEDY}")
        return [
            " ".join(token for token in line.rstrip().split(" ") if token not in PUNCTUATIONS)
            for line in lines[: len(texts)]
        ]

    @staticmethod
    def ngram_statistics(answers: Sequence[str], references: Sequence[tuple[str, ...]]) -> list[Statistics]:
        ciders = [0.0] * len(answers)
        if any(text.strip() for texts in references for text in texts):  # or pycocoevalcap raises
            results = {index: [answer] for index, answer in enumerate(answers)}
            ciders = Cider().compute_score(dict(enumerate(map(list, references))), results)[1].tolist()
        rows = []
        for answer, texts, cider in zip(answers, references, ciders, strict=True):
            found = cook_test(answer, cook_refs(texts), "closest")
            counts = [*found["correct"], *found["guess"], found["testlen"], found["reflen"]]
            rows.append({"bleu_counts": counts, "cider": cider})
        return rows

    @staticmethod
    def meteor_counts(answer: str, references: Sequence[str]) -> Counts:
        line = " ||| ".join(["SCORE", *references, answer.replace("|||", "")])
        return _meteor_program().ask(_UNSENDABLE.sub(lambda bad: " " if bad[0].isspace() else "\ufffd", line))

    @staticmethod
    def rouge_l(answer: str, references: Sequence[str]) -> float:
        return float(Rouge().calc_score([answer], references))
