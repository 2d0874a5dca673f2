"""What becomes of a line that cannot be read."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from spatial_evals.errors import InputError, examples


@dataclass
class Damage:
    """Collects one file's damaged lines, so that they are refused or reported together."""

    path: Path
    places: list[str] = field(default_factory=list)
    first_fault: str = ""

    def __call__(self, place: str, fault: str) -> None:
        self.places.append(place)
        self.first_fault = self.first_fault or fault

    def notes(self, skip: bool) -> list[str]:
        """The warning for the skipped lines. Raises if there are any and they may not be skipped."""
        if self.places and not skip:
            others = f" So is {examples(self.places[1:])}." if self.places[1:] else ""
            raise InputError(
                f"{self.path}, {self.places[0]} is damaged: {self.first_fault}.{others} "
                "Mend the file, or skip such lines with --skip-damaged."
            )
        return [f"Skipped as damaged in {self.path}: {examples(self.places)}."] if self.places else []
