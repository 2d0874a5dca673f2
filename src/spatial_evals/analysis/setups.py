"""How a result was made: what sets it apart from another, and which results are seeds of one experiment."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from spatial_evals.report import Report

_OPTIONS = re.compile(r"([^()]*)\((.*)\)")
_SEED = re.compile(r"(?<=[(,])seed=\d+,?")


def setup_of(report: Report, follows_seed: bool = False) -> dict[str, str]:
    """The model, signature and generation settings, but no seed. A context's options stand singly.

    With ``follows_seed``, the hashes of what the seed generated or sampled are left out too.
    """
    fields = dict(report.signature_fields)
    if follows_seed and is_generated(report):
        fields = {name: value for name, value in fields.items() if name not in ("data", "objects", "photos")}
    if follows_seed and "subset" in fields and (is_generated(report) or report.options.get("sample")):
        fields["subset"] = fields["subset"].partition("-")[0]
    setup = {"model": report.model or "unknown"}
    for name, value in fields.items():
        value = _SEED.sub("", value).replace(",)", ")").removesuffix("()")
        if name == "context" and (found := _OPTIONS.fullmatch(value)):
            value = found[1]
            for option in found[2].split(","):
                key, _, chosen = option.partition("=")
                setup[f"context {key}" if key in fields else key] = chosen
        setup[name] = value
    for name, chosen in report.generation.items():
        setup[f"generation {name}" if name in setup else name] = _spelt(chosen)
    return {name: value for name, value in setup.items() if name not in ("seed", "generation seed")}


def _spelt(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, sort_keys=True).strip('"')


def is_generated(report: Report) -> bool:
    """Whether the seed made the items themselves."""
    fields = report.signature_fields
    return "seed" in fields or "seed=" in fields.get("split", "")


def is_privileged(report: Report) -> bool:
    """Whether the context was given what points to the answers."""
    return "privileged=yes" in report.signature_fields.get("context", "")


def seeds_of(report: Report) -> tuple[Any, Any]:
    """The seed of the evaluation and that of the model's sampling."""
    return report.options.get("seed", 0), report.generation.get("seed")


def differing(setups: Sequence[Mapping[str, str]]) -> list[str]:
    """The names whose value is not the same in all the setups."""
    names = dict.fromkeys(name for setup in setups for name in setup)
    return [name for name in names if len({setup.get(name) for setup in setups}) > 1]


def described(setup: Mapping[str, str], names: Sequence[str]) -> str:
    """``protocol=leo, temperature=0.7``."""
    return ", ".join(f"{name}={setup[name]}" for name in names if name in setup)
