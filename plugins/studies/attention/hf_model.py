"""A Hugging Face language model, opened up. Needs the extra ``hf``."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_evals.errors import MissingDataError, OptionError
from spatial_evals.plugins.studies.attention.lens import Head

_FINAL_NORMS = ("norm", "final_layernorm", "final_layer_norm", "ln_f", "norm_f")


@dataclass(frozen=True)
class Trace:
    """A greedy reply. ``response`` is the position that predicts its first token."""

    reply: str
    truncated: bool
    offsets: np.ndarray  # (prompt tokens, 2): where each lies in the prompt's text
    response: int
    attentions: np.ndarray  # (layers, heads, positions from ``response`` on, all positions)
    hidden_states: np.ndarray | None  # (1 + layers, all positions, width), before the final norm


class OpenModel:
    def __init__(self, name: str, device: str = "cpu"):
        try:
            import torch
            import transformers
        except ImportError:
            raise MissingDataError(
                "This needs torch and transformers. Install the extra: pip install '.[hf]'"
            ) from None
        self._torch = torch
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.model = transformers.AutoModelForCausalLM.from_pretrained(
                name,
                attn_implementation="eager",  # the fused kernels never form the attention weights
                dtype=torch.float32 if device == "cpu" else "auto",
            ).to(device)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            raise OptionError(f"Cannot load the model {name} on {device}: {str(error)[:300]}") from None
        self.model.eval().requires_grad_(False)
        decoder = self.model.get_decoder() if hasattr(self.model, "get_decoder") else self.model.base_model
        norms = [getattr(decoder, attribute) for attribute in _FINAL_NORMS if hasattr(decoder, attribute)]
        if not norms:
            raise OptionError(
                f"Cannot find the final norm of {name}. It should be named one of {_FINAL_NORMS}."
            )
        self._norm = norms[0]
        # transformers is renaming this argument.
        takes = inspect.signature(self.model.forward).parameters
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._last_logits_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}

    def head(self) -> Head:
        output = self.model.get_output_embeddings()

        def through(module: Any) -> Any:
            return lambda states: _array(module(self._torch.tensor(states).to(output.weight)))

        return Head(
            through(self._norm),
            through(output),
            lambda token: self.tokenizer.decode([token]),
            output.in_features,
        )

    def chat_text(self, text: str) -> str:
        """The prompt as the model is to read it."""
        if not self.tokenizer.chat_template:
            return f"{text}\nAnswer:"
        messages = [{"role": "user", "content": text}]
        return self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)

    def trace(self, text: str, max_tokens: int, keep_states: bool) -> Trace:
        encoded = self.tokenizer(
            text, add_special_tokens=not self.tokenizer.chat_template, return_offsets_mapping=True
        )
        prompt = encoded["input_ids"]
        window = getattr(self.model.config, "max_position_embeddings", None)
        if window and len(prompt) + max_tokens > window:
            raise OptionError(
                f"A prompt has {len(prompt):,} tokens, too many for a window of {window:,}. "
                "Set --max-objects."
            )
        stops = {
            self.tokenizer.eos_token_id,
            *np.atleast_1d(self.model.generation_config.eos_token_id).tolist(),
        }

        # The prompt's own attention would take gigabytes, and no analysis reads it.
        output, states = self._step(prompt[:-1], None, keep_states, output_attentions=False)
        all_states, reply, token = [states], [], prompt[-1]
        rows: list[list[np.ndarray]] = []
        while len(rows) < max_tokens:
            output, states = self._step(
                [token], output[self._cache_name], keep_states, output_attentions=True
            )
            all_states.append(states)
            rows.append([_array(layer[0, :, 0]) for layer in output.attentions])
            if (token := int(output.logits[0, -1].argmax())) in stops:
                break
            reply.append(token)
        return Trace(
            self.tokenizer.decode(reply, skip_special_tokens=True),
            token not in stops,
            np.array(encoded["offset_mapping"]),
            len(prompt) - 1,
            _stacked(rows, len(prompt) - 1),
            np.concatenate(all_states, axis=1) if keep_states else None,
        )

    def _step(
        self, tokens: list[int], cache: Any, keep_states: bool, output_attentions: bool
    ) -> tuple[Any, Any]:
        # transformers reports the last layer after the final norm; the lens would apply that twice.
        before_norm = []
        hook = self._norm.register_forward_pre_hook(lambda module, inputs: before_norm.append(inputs[0]))
        try:
            output = self.model(
                self._torch.tensor([tokens], device=self.model.device),
                **{self._cache_name: cache, **self._last_logits_only},
                use_cache=True,
                output_attentions=output_attentions,
                output_hidden_states=keep_states,
            )
        finally:
            hook.remove()
        if not keep_states:
            return output, None
        return output, np.stack([_array(layer[0]) for layer in (*output.hidden_states[:-1], before_norm[-1])])


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()


def _stacked(rows: list[list[np.ndarray]], first_position: int) -> np.ndarray:
    attentions = np.zeros((len(rows[0]), len(rows[0][0]), len(rows), first_position + len(rows)), np.float32)
    for step, layers in enumerate(rows):
        end = first_position + step + 1
        for number, layer in enumerate(layers):  # a sliding-window layer sees only the latest positions
            attentions[number, :, step, end - layer.shape[1] : end] = layer
    return attentions
