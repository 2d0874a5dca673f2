"""The built-in engine: the steps that turn texts into the caption metrics' statistics."""

from __future__ import annotations

from spatial_evals.scorers.captions import meteor, meteor_data, ngrams, ptb, rouge


class Engine:
    tokenise = staticmethod(ptb.ptb_lines)
    bleu_counts = staticmethod(ngrams.bleu_counts)
    meteor_counts = staticmethod(meteor.meteor_counts)
    rouge_l = staticmethod(rouge.rouge_l)
    cider = staticmethod(ngrams.cider)

    def check(self) -> None:
        meteor_data.installed(meteor_data.JAR)
        meteor_data.installed(meteor_data.PARAPHRASES)
