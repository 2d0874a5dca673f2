"""The logit lens: what each layer would say next, read through the model's final norm and output matrix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatial_evals.errors import on_unexpected_shape
from spatial_evals.files.tensors import read_tensors
from spatial_evals.plugins.studies.attention.caches import Case

MARKER = "###"  # between the scene's positions and the response's
_COPIED = ("question", "obj_ids", "shuffled_idxes", "token_idxes", "output_gt", "output_pred")
_BEAMS = ("best_sequence_pred", "beam_output_text", "beam_sequences", "beam_sequences_scores")
_POSITIONS_AT_ONCE = 256  # logits are as wide as the vocabulary


@dataclass(frozen=True)
class Head:
    normalise: Callable[[np.ndarray], np.ndarray]
    logits: Callable[[np.ndarray], np.ndarray]
    decode: Callable[[int], str]
    width: int


def read_head(path: Path) -> Head:
    """From a file with norm_weight, rms_norm_eps, lm_head_weight and vocab."""
    fields = read_tensors(path)
    wanted = "norm_weight (D), rms_norm_eps, lm_head_weight (V x D) and vocab (V)"
    with on_unexpected_shape(lambda error: f"{path} must hold {wanted}: {error}."):
        fields = fields.get("logit_lens_input", fields)
        gain, matrix = (
            np.asarray(fields[name], dtype=np.float32) for name in ("norm_weight", "lm_head_weight")
        )
        epsilon, vocabulary = float(fields["rms_norm_eps"]), [str(token) for token in fields["vocab"]]
        if matrix.shape != (len(vocabulary), len(gain)):
            raise ValueError(f"lm_head_weight is {matrix.shape}")
    return Head(
        lambda states: gain * states / np.sqrt(np.mean(states**2, axis=-1, keepdims=True) + epsilon),
        lambda states: states @ matrix.T,
        vocabulary.__getitem__,
        len(gain),
    )


def lens(case: Case, head: Head, last_is_normalised: bool = False) -> dict[str, Any]:
    """A row of best tokens for each layer, their probabilities, and the case's own description."""
    with case.explaining():
        start, end, response = case.bounds
        layers = case.layers("all_hidden_states")
        tokens, probabilities = [], []
        for number, layer in enumerate(layers, 1):
            states = np.concatenate(
                [np.asarray(part, np.float32) for part in (layer[start:end], layer[response:])]
            )
            if states.shape[1] != head.width or end > len(layer):
                raise ValueError(
                    f"its states are {len(layer)} x {states.shape[1]}, and the model's width is {head.width}"
                )
            is_ready = last_is_normalised and number == len(layers)
            best, probability = _best(states if is_ready else head.normalise(states), head)
            words, at = list(map(head.decode, best)), end - start
            tokens.append([*words[:at], MARKER, *words[at:]])
            probabilities.append([*probability[:at], None, *probability[at:]])
        described = {name: _whole_or_own(case, name) for name in (*_COPIED, *_BEAMS) if name in case.batch}
    return {"logit_lens": tokens, "probabilities": probabilities, **described}


def _best(states: np.ndarray, head: Head) -> tuple[list[int], list[float]]:
    tokens, probabilities = [], []
    for at in range(0, len(states), _POSITIONS_AT_ONCE):
        logits = head.logits(states[at : at + _POSITIONS_AT_ONCE])
        tokens += logits.argmax(axis=1).tolist()
        total = np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1, dtype=float)
        probabilities += (1 / total).round(4).tolist()
    return tokens, probabilities


def _whole_or_own(case: Case, name: str) -> Any:
    # A beam search's fields have a row for each beam, not for each question.
    value = case.batch[name] if name in _BEAMS else case.field(name)
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value
