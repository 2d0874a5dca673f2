"""The options that name a judge or a reader, and say how to ask it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, model_validator

from spatial_evals.files.reading import parse_json
from spatial_evals.identity import SECRET
from spatial_evals.options import Options, Shapes
from spatial_evals.signature import short_hash, with_options

if TYPE_CHECKING:
    from spatial_evals.judge.client import JudgeClient


def _model_arguments(given: Any) -> dict[str, Any]:
    """From a mapping, a JSON object, or ``name=value`` pairs in a list or parted by commas."""
    if isinstance(given, str):
        given = parse_json(given) if given.lstrip().startswith("{") else filter(None, given.split(","))
    elif not isinstance(given, Mapping | list | tuple):
        given = [given]
    if isinstance(given, Mapping):
        return dict(given)
    arguments = {}
    for pair in given:
        name, equals, value = (part.strip() for part in str(pair).partition("="))
        if not name or not equals:
            raise ValueError("write NAME=VALUE, as in device=cpu")
        try:
            arguments[name] = parse_json(value.lower() if value in ("True", "False") else value)
        except ValueError:
            arguments[name] = value
    return arguments


_Arguments = Annotated[dict[str, Any], BeforeValidator(_model_arguments)]
_Temperature = Annotated[float | None, Field(ge=0, le=2)]
_Retries = Annotated[int, Shapes.NOTHING, Field(ge=0, le=20)]
_Seconds = Annotated[float, Shapes.NOTHING, Field(gt=0, le=86400)]
_Requests = Annotated[int, Shapes.NOTHING, Field(ge=1, le=1024)]


class _ModelOptions(Options):
    """Those of one role. Each field is named after it, as ``judge`` and ``judge_retries`` are."""

    role: ClassVar[str]

    def _own(self, name: str = "") -> Any:
        return getattr(self, f"{self.role}_{name}" if name else self.role)

    @model_validator(mode="after")
    def _usable(self) -> _ModelOptions:
        role = self.role
        if self._own() is None and (given := self.changed()):
            raise ValueError(f"{next(iter(given))} needs a {role}. Name one with {role}=PROVIDER/MODEL")
        if secrets := list(filter(SECRET.search, self._own("args"))):
            raise ValueError(
                f"options are saved in logs and results, so {role}_args must not hold {secrets[0]}. "
                "Set the provider's environment variable, such as OPENAI_API_KEY"
            )
        return self

    def client(self) -> JudgeClient:
        from spatial_evals.judge.client import JudgeClient

        names = ("base_url", "temperature", "concurrency", "timeout", "retries")
        settings = {name: self._own(name) for name in names}
        return JudgeClient(self._own() or "", role=self.role, model_args=self._own("args"), **settings)

    def describe(self, **further: Any) -> str:
        """The model for a signature, with the settings that bear on what it says."""
        if (temperature := self._own("temperature")) is not None:
            further["temperature"] = f"{temperature:g}"
        if arguments := self._own("args"):
            further["args"] = short_hash([json.dumps(arguments, sort_keys=True, default=str)])
        return with_options(self._own() or "", further)


class JudgeOptions(_ModelOptions):
    role = "judge"

    judge: str | None = Field(default=None, description="The judge: an Inspect model, as PROVIDER/MODEL.")
    judge_base_url: str | None = Field(default=None, description="The address of the judge's server.")
    judge_args: _Arguments = Field(
        default={}, description="The judge's model arguments, as NAME=VALUE,NAME=VALUE."
    )
    judge_temperature: _Temperature = Field(
        default=None, description="The judge's temperature. By default, its service's."
    )
    judge_retries: _Retries = Field(default=3, description="Retries of a failed request to the judge.")
    judge_timeout: _Seconds = Field(default=120, description="Seconds allowed for one request.")
    judge_concurrency: _Requests = Field(default=8, description="Requests to the judge at a time.")


class ReaderOptions(_ModelOptions):
    role = "reader"

    reader: str | None = Field(
        default=None,
        description="An Inspect model that reads replies which the rules leave unparsed or as a sentence.",
    )
    reader_base_url: str | None = Field(default=None, description="The address of the reader's server.")
    reader_args: _Arguments = Field(
        default={}, description="The reader's model arguments, as NAME=VALUE,NAME=VALUE."
    )
    reader_temperature: _Temperature = Field(
        default=None, description="The reader's temperature. By default, its service's."
    )
    reader_retries: _Retries = Field(default=3, description="Retries of a failed request to the reader.")
    reader_timeout: _Seconds = Field(default=120, description="Seconds allowed for one request.")
    reader_concurrency: _Requests = Field(default=8, description="Requests to the reader at a time.")

    @property
    def is_named(self) -> bool:
        """``none`` takes the reader off a stored run."""
        return self.reader not in (None, "none")


def with_reading(options: Mapping[str, Any]) -> dict[str, Any]:
    """Plain predictions are scored as they stand by default, but not by one who names a reader."""
    return ({"extract": "answer"} if "/" in str(options.get("reader")) else {}) | dict(options)
