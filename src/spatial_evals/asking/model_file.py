"""A Python model that is named on the command line, as FILE.py:NAME."""

from __future__ import annotations

import sys
import traceback
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from typing import Any

from spatial_evals.errors import OptionError, SpatialEvalsError
from spatial_evals.signature import file_hash


@dataclass(frozen=True)
class ModelFile:
    path: Path
    attribute: str

    @classmethod
    def named(cls, model: str) -> ModelFile | None:
        """None for a host's model, such as ``ollama/llama3:8b``."""
        file, _, attribute = model.rpartition(":")
        if model.endswith((".py", ".py:")):
            raise OptionError(f"Name the function too, as in {model.rstrip(':')}:model.")
        if not file.endswith(".py"):
            return None
        if not (path := Path(file).expanduser()).is_file():
            raise OptionError(f"There is no file {path}. Give a Python model as FILE.py:NAME.")
        return cls(path.resolve(), attribute)

    @property
    def name(self) -> str:
        """With the file's hash, so that an edited model does not resume from the old one's replies."""
        return f"{self.path.name}:{self.attribute}@{file_hash(self.path)[:8]}"

    def load(self) -> Any:
        """Runs the file, which may import its neighbours as a script would."""
        spec = spec_from_file_location(f"spatial_evals_model_{file_hash(self.path)[:8]}", self.path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        if str(self.path.parent) not in sys.path:
            sys.path.insert(0, str(self.path.parent))
        try:
            # Not through the loader, whose bytecode cache can miss an edit within the same second.
            exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            raise self.blame(error) from error
        try:
            return attrgetter(self.attribute)(module)
        except AttributeError:
            own = [
                name for name, value in vars(module).items() if getattr(value, "__module__", "") == spec.name
            ]
            raise OptionError(
                f"{self.path} has no {self.attribute!r}. It defines: {', '.join(own) or 'no function'}."
            ) from None

    def blame(self, error: Exception) -> SpatialEvalsError:
        """The model's own error as a message, with the last line of the file that it passed through."""
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.path)]
        place = f"{self.path}, line {lines[-1]}" if lines else self.path
        return SpatialEvalsError(f"{place} raised {type(error).__name__}: {error!s:.500}")
