"""Bytes from one address: resumed where they broke off, and checked before a file gets its name."""

from __future__ import annotations

import hashlib
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO

from huggingface_hub.utils import httpx

from spatial_evals import __version__
from spatial_evals.data.cache import cache_folder, lock
from spatial_evals.data.retrying import DownloadError, retried
from spatial_evals.files.writing import atomic
from spatial_evals.progress import progress
from spatial_evals.signature import file_hash, short_hash

MAX_BYTES = 8 << 30
TIMEOUT = httpx.Timeout(60, connect=15)

# Zenodo has blocked libraries' default agents. Offsets count in the file as it is stored.
_HEADERS = {"user-agent": f"spatial-evals/{__version__}", "accept-encoding": "identity"}


def mirror() -> str:
    return os.environ.get("SPATIAL_EVALS_MIRROR", "").rstrip("/")


def mirrored(url: str) -> str:
    """A mirror serves ``https://HOST/PATH`` as ``MIRROR/HOST/PATH``."""
    elsewhere = url.startswith("https://") and not url.startswith(mirror())
    return f"{mirror()}/{url.removeprefix('https://')}" if elsewhere else url


@cache
def _plain_client() -> httpx.Client:
    return httpx.Client(follow_redirects=True)


@dataclass
class Transfer:
    """What has arrived stays in the cache, so that the next attempt, or the next command, goes on from it."""

    url: str
    quiet: bool = False
    client: httpx.Client = field(default_factory=_plain_client)
    headers: Mapping[str, str] = field(default_factory=dict)
    advice: str = ""  # on rate limits

    def __post_init__(self) -> None:
        self._part = cache_folder("downloads") / f"{short_hash([self.url], 32)}.part"
        self._version = self._part.with_suffix(".version")  # which file the part is the beginning of

    @contextmanager
    def open(self, keep: bool = False, sha256: str | None = None) -> Iterator[IO[bytes]]:
        """The whole file. If it is kept, its next use only asks whether it is still the same."""
        with lock(self._part):
            try:
                retried(self._complete, self.url, self.advice)
            except OSError as error:
                raise DownloadError(f"cannot write {self._part}: {error}; set SPATIAL_EVALS_CACHE") from None
            try:
                if sha256:
                    _require_hash(file_hash(self._part), sha256)
                with self._part.open("rb") as file:
                    yield file
            except DownloadError:
                self._discard()
                raise
            if not keep:
                self._discard()

    def _discard(self) -> None:
        self._version.unlink(missing_ok=True)
        self._part.unlink(missing_ok=True)

    def _held(self) -> int:
        return self._part.stat().st_size if self._part.is_file() and self._version.is_file() else 0

    def _complete(self) -> None:
        while True:
            held = self._held()
            try:
                if self._request(held):
                    return
            except httpx.TransportError:
                if not 0 < held < self._held():  # a transfer that gets further has not failed
                    raise

    def _request(self, held: int) -> bool:
        """Whether the file is whole now."""
        start = max(held - 1, 0)  # a range cannot be empty, as it would be if all is here
        headers = {**_HEADERS, **self.headers} | ({"range": f"bytes={start}-"} if start else {})
        with self.client.stream("GET", self.url, headers=headers, timeout=TIMEOUT) as response:
            first, size, version = _extent(response)
            same = held > 0 and size is not None and version == self._version.read_text("utf-8")
            if start and (response.status_code == 416 or (first and not (same and first == start))):
                self._discard()  # the file has changed
                return False
            if response.raise_for_status().headers.get("Content-Type", "").startswith("text/html"):
                raise DownloadError("the server sent a web page instead of the file")
            if first not in (0, start):
                raise DownloadError("the server sent another part of the file than was asked for")
            _require_size(size or 0)
            title = self.url.rpartition("/")[2]
            with self._part.open("ab") as file, progress(title, size, self.quiet) as advance:
                file.truncate(first)
                file.seek(first)
                self._version.write_text(version, "utf-8")
                advance(first)
                for block in response.iter_bytes():
                    advance(file.write(block))
                    _require_size(file.tell())
                if size is not None and file.tell() != size:
                    raise httpx.RemoteProtocolError("fewer bytes than announced")
        return True


def _extent(response: httpx.Response) -> tuple[int, int | None, str]:
    """Where the answer begins, the size of the whole file if it is told, and what marks this version."""
    headers = response.headers
    part = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", headers.get("Content-Range", ""))
    first, told = part.groups() if part else ("0", headers.get("Content-Length", ""))
    size = int(told) if told.isdigit() and headers.get("Content-Encoding", "identity") == "identity" else None
    return int(first), size, f"{size} {headers.get('ETag') or headers.get('Last-Modified')}"


@contextmanager
def unzipped(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DownloadError(f"the archive is damaged ({error})") from None


def store(source: IO[bytes], target: Path, sha256: str | None = None) -> None:
    """The file appears only if it has the right content."""
    digest = hashlib.sha256()
    with atomic(target) as file:
        while block := source.read(1 << 20):
            digest.update(block)
            file.write(block)
            _require_size(file.tell())
        if file.tell() == 0:
            raise DownloadError("the file is empty")
        _require_hash(digest.hexdigest(), sha256)


def _require_hash(found: str, expected: str | None) -> None:
    if expected and found != expected:
        raise DownloadError(f"wrong content (SHA-256 {found[:12]}..., expected {expected[:12]}...)")


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DownloadError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
