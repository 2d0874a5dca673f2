"""Finding Blender and running it: in a process of its own, with a time limit, on a copy of the scene."""

from __future__ import annotations

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from spatial_evals.errors import OptionError, SpatialEvalsError, examples, warn_once
from spatial_evals.files.reading import read_json
from spatial_evals.files.writing import write_json

VARIABLE = "SPATIAL_EVALS_BLENDER"
HOW_TO_GET = (
    "Run pip install '.[bpy]', put `blender` on PATH, or name Blender or a Python that has bpy "
    f"with --blender or {VARIABLE}."
)

_SCRIPT = str(Path(__file__).with_name("blender_script.py"))
_START_SECONDS = 120


class RenderError(SpatialEvalsError):
    """Blender failed, or ran out of time."""


class Blender:
    def __init__(self, command: Sequence[str]):
        self._command = list(command)

    @classmethod
    def find(cls, named: str | None = None) -> Blender | None:
        """The one that is named, else this interpreter's bpy, else the program on PATH."""
        if named := named or os.environ.get(VARIABLE):
            program = shutil.which(Path(named).expanduser())
            if program is None:
                raise OptionError(f"{named} is not a program. Name Blender, or a Python that has bpy.")
        else:
            program = sys.executable if importlib.util.find_spec("bpy") else shutil.which("blender")
        if program is None:
            return None
        program = str(Path(program).absolute())
        if program == sys.executable or Path(program).name.lower().startswith("python"):
            return cls([program, _SCRIPT])
        return cls(
            [program, "--background", "--factory-startup", "--disable-autoexec", "--python", _SCRIPT, "--"]
        )

    @cached_property
    def version(self) -> str:
        try:
            with tempfile.TemporaryDirectory(prefix="spatial-evals-") as scratch:
                return self._run({}, Path(scratch), _START_SECONDS)["version"]
        except (RenderError, OSError) as error:
            raise OptionError(
                f"Cannot start Blender with {self._command[0]}: {error}. {HOW_TO_GET}"
            ) from None

    def render(
        self,
        blend: Path,
        edits: Mapping[str, Any],
        timeout: float,
        samples: int | None = None,
        size: tuple[int, int] | None = None,
    ) -> Image.Image:
        """The edited scene, with the file's own render settings but for ``samples`` and ``size``."""
        with tempfile.TemporaryDirectory(prefix="spatial-evals-") as scratch:
            copy, picture = Path(scratch, "scene.blend"), Path(scratch, "picture.png")
            job = {"blend": copy, "picture": picture, "edits": edits, "samples": samples, "size": size}
            try:
                shutil.copyfile(blend, copy)
                if absent := self._run(job, Path(scratch), timeout)["absent"]:
                    warn_once(f"{blend} lacks objects that its GT.json names: {examples(absent)}.")
                with Image.open(picture) as image:
                    return image.convert("RGB")
            except OSError as error:
                raise RenderError(str(error)) from None

    def _run(self, job: Mapping[str, Any], scratch: Path, timeout: float) -> dict[str, Any]:
        report, log = scratch / "report.json", scratch / "log.txt"
        write_json(scratch / "job.json", {**job, "report": report})
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*self._command, str(scratch / "job.json")],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=scratch,
                env={**os.environ, "TMPDIR": str(scratch)},
                start_new_session=True,
            )
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise RenderError(f"not finished after {timeout:g} s; raise --timeout") from None
        finally:
            if process.poll() is None:
                _stop(process)
        if not report.is_file():
            last_words = " ".join(log.read_bytes()[-200:].decode(errors="replace").split())
            raise RenderError(f"it ended with status {status} and no result ({last_words})")
        outcome = read_json(report)
        if "error" in outcome:
            raise RenderError(outcome["error"][:300])
        return outcome


def _stop(process: subprocess.Popen[bytes]) -> None:
    # `blender` is often a wrapper script, so its whole group has to go.
    with suppress(OSError, AttributeError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
