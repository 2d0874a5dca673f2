"""Which model answered: its name, its address, and every argument that bears on its replies."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

# A tokenizer's tokens, as in add_bos_token and think_end_token, are no secrets.
SECRET = re.compile(
    r"key$|(?<![be]os_)(?<!end_)(?<!pad_)(?<!start_)token$|secret|password|credential|authorization|headers?$",
    re.I,
)
# These say where and how fast a model works, and are changed to get a run through.
_PACING = re.compile(
    r"num_concurrent|max_retries|(\w+_)?timeout|(max_)?batch_size|device(_map)?|parallelize|cache_dir"
    r"|gpu_memory_utilization|max_(memory_per_gpu|cpu_memory|num_seqs)|\w+_parallel_size|offload_folder"
    r"|verify_certificate|ca_cert_path"
)
_SECRETS_OF_URL = re.compile(r"(?<=://)[^/]*@|\?.*")


@dataclass(frozen=True)
class Identity:
    """A model, as far as it is known. No secret is part of it."""

    name: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)  # such as a revision, subfolder or adapter
    address: str | None = None
    host: str | None = None  # which one stated the arguments and the address. Without one, they are unknown
    is_named: bool = False  # the user chose the name, and so vouches that it stands for one model

    @classmethod
    def served(cls, host: str, name: str, arguments: Mapping[str, Any], address: str | None) -> Identity:
        """From all that a host was told of the model."""
        given = json.loads(json.dumps(arguments, default=lambda value: type(value).__name__))
        kept = {key: value for key, value in _public(given).items() if not _PACING.fullmatch(key)}
        return cls(name, kept, _public(address).rstrip("/") if address else None, host)

    def called(self, name: str | None) -> Identity:
        """Under the user's name for it, if they gave one."""
        return replace(self, name=str(name), is_named=True) if name else self

    def differences(self, other: Identity) -> dict[str, tuple[Any, Any]]:
        """What is known to set two models apart, with both values."""
        pairs: dict[str, tuple[Any, Any]] = {}
        if self.name and other.name:
            pairs["model"] = self.name, other.name
        if self.host and other.host:
            # Each host has arguments of its own, and its own way to write an address.
            is_same_host = self.host == other.host
            for name in {**self.arguments, **other.arguments}:
                if is_same_host or (name in self.arguments and name in other.arguments):
                    pairs[f"model's {name}"] = self.arguments.get(name), other.arguments.get(name)
            if is_same_host and not (self.is_named and other.is_named):
                pairs["model's address"] = self.address, other.address
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    @property
    def key(self) -> Hashable | None:
        """Equal for runs that are known to be of one model. None for a mere function's name."""
        if self.is_named:
            return self.name
        return json.dumps([self.name, self.arguments, self.address], sort_keys=True) if self.host else None


def identity_of(model: str | None, identity: Identity | None) -> Identity:
    """The identity that goes with a record's ``model``. A name that comes without one is the user's."""
    return identity if identity and identity.name == (model or "") else Identity().called(model)


def _public(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _public(part) for key, part in value.items() if not SECRET.search(key)}
    if isinstance(value, list):
        return list(map(_public, value))
    return _SECRETS_OF_URL.sub("", value) if isinstance(value, str) and "://" in value else value
