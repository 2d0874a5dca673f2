"""Downloads: locked against other processes, retried, verified, and only then given their name."""

from __future__ import annotations

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO
from urllib.parse import quote

import requests
import urllib3
from filelock import FileLock
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from spatial_evals.data.catalogue import Origin
from spatial_evals.data.folder import cache_folder, is_offline
from spatial_evals.errors import MissingDataError
from spatial_evals.files.writing import atomic
from spatial_evals.progress import progress
from spatial_evals.signature import short_hash

ATTEMPTS = 4
MAX_BYTES = 8 << 30
_TIMEOUT_SECONDS = (15, 60)  # to connect, and between two blocks
_BLOCK = 1 << 16


class _Refused(Exception):
    """This origin does not have the right file, so asking again would not help."""


def download(
    origins: Sequence[Origin],
    target: Path,
    sha256: str | None = None,
    instructions: str = "",
    quiet: bool = False,
) -> None:
    """Fetch a file from the first origin that has it, unless it is there already."""
    by_hand = f"{instructions} Put the file at {target}.".strip()
    if target.is_file():
        return
    if is_offline():
        raise MissingDataError(
            f"{target} is missing. Run `spatial-evals fetch` with SPATIAL_EVALS_OFFLINE unset, "
            f"or get the file by hand. {by_hand}"
        )
    with FileLock(cache_folder("locks") / f"{short_hash([str(target.absolute())])}.lock"):
        if target.is_file():  # another process fetched it while this one waited
            return
        failures = []
        for origin in origins:
            try:
                for attempt in _attempts():
                    with attempt:
                        _fetch(origin, target, sha256, quiet)
                return
            except (
                _Refused,
                requests.RequestException,
                urllib3.exceptions.HTTPError,
                zipfile.BadZipFile,
            ) as error:
                failures.append(f"\n  {address(origin)}: {_cause(error)}")
    raise MissingDataError(
        f"Could not download {target.name}:{''.join(failures)}\n"
        f"Try `spatial-evals fetch` again later, or get the file by hand. {by_hand}"
    )


def address(origin: Origin) -> str:
    """The origin's URL. A mirror serves ``https://HOST/PATH`` as ``MIRROR/HOST/PATH``."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    within = f"/resolve/main/{quote(origin.path)}" if origin.path else ""
    url = origin.url or f"{hub}/datasets/{origin.hub}{within}"
    mirror = os.environ.get("SPATIAL_EVALS_MIRROR", "").rstrip("/")
    return f"{mirror}/{url.removeprefix('https://')}" if mirror and url.startswith("https://") else url


def _attempts() -> Retrying:
    return Retrying(
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=0.25),
        retry=retry_if_exception(
            lambda error: isinstance(error, requests.RequestException | zipfile.BadZipFile)
        ),
        reraise=True,
    )


def _cause(error: BaseException) -> str:
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut short"
    if isinstance(error, requests.Timeout):
        return "no answer in time"
    return "no connection" if isinstance(error, requests.ConnectionError) else str(error)


def _fetch(origin: Origin, target: Path, sha256: str | None, quiet: bool) -> None:
    if origin.split:
        from spatial_evals.data.hub_tables import fetch_table

        fetch_table(origin, target)
        return
    with _request(origin) as response, atomic(target) as file:
        blocks = response.iter_content(_BLOCK)
        size = response.headers.get("Content-Length", "")
        with progress(target.name, int(size) if size.isdigit() else None, quiet) as advance:
            if origin.member is None:
                digest = _copy(blocks, file, advance)
            else:
                digest = _copy_member(blocks, origin.member, file, advance)
        if file.tell() == 0:
            raise _Refused("the server sent an empty file")
        if sha256 and digest != sha256:
            raise _Refused(f"wrong content (SHA-256 {digest[:12]}..., expected {sha256[:12]}...)")


def _request(origin: Origin) -> requests.Response:
    url, headers = address(origin), {}
    if origin.hub and not os.environ.get("SPATIAL_EVALS_MIRROR"):
        from huggingface_hub.utils import build_hf_headers

        headers = build_hf_headers(library_name="spatial-evals")  # the user's token, for gated data sets
    response = requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
    status = response.status_code
    if response.ok and not response.headers.get("Content-Type", "").startswith("text/html"):
        return response
    response.close()
    if status >= 500 or status in (408, 429):
        raise requests.HTTPError(f"HTTP {status}")
    if origin.hub and status in (401, 403):
        raise _Refused(f"HTTP {status}; accept the data set's terms on the hub and run `hf auth login`")
    raise _Refused("the server sent a web page instead of the file" if response.ok else f"HTTP {status}")


def _copy(blocks: Iterable[bytes], file: IO[bytes], advance: Callable[[int], None]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
        file.write(block)
        advance(len(block))
        if file.tell() > MAX_BYTES:
            raise _Refused(f"larger than the limit of {MAX_BYTES >> 30} GiB")
    return digest.hexdigest()


def _copy_member(
    blocks: Iterable[bytes], member: str, file: IO[bytes], advance: Callable[[int], None]
) -> str:
    with tempfile.TemporaryFile(dir=cache_folder("downloads")) as packed:
        _copy(blocks, packed, advance)
        with zipfile.ZipFile(packed) as archive:
            if member not in archive.namelist():
                raise _Refused(f"the archive has no {member}")
            with archive.open(member) as source:
                return _copy(iter(lambda: source.read(_BLOCK), b""), file, lambda steps: None)
