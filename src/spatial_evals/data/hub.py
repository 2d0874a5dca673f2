"""A data set on the Hugging Face hub, through the hub's client."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

from huggingface_hub import HfApi, get_session, hf_hub_url, try_to_load_from_cache
from huggingface_hub.hf_api import DatasetInfo, RepoFile
from huggingface_hub.utils import build_hf_headers, httpx

from spatial_evals import __version__
from spatial_evals.data.offline import is_offline
from spatial_evals.data.retrying import DownloadError, announce_wait, explained, retried
from spatial_evals.data.revisions import RECORD_FILE, UNKNOWN, Revisions, is_commit
from spatial_evals.data.transfer import TIMEOUT, Transfer, mirror, mirrored
from spatial_evals.errors import inform

MAX_FILES = 200_000

_AGENT = {"library_name": "spatial-evals", "library_version": __version__}
_TOKEN_ADVICE = "; the hub allows more requests with a token in HF_TOKEN"


class Repository:
    """One revision of a data set. A request that fails raises DownloadError. A mirror gets no token."""

    def __init__(self, name: str, pinned: str | None = None, revisions: Revisions | None = None):
        self.name = name
        self._pinned = pinned
        self._revisions = revisions
        self._endpoint = mirrored(os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/"))
        self._api = HfApi(self._endpoint, token=False if mirror() else None, **_AGENT)
        self._hashes: dict[str, str] = {}  # of the large files that have been listed

    @cached_property
    def revision(self) -> str:
        """The pinned commit, else that of the data folder's earlier files, else the newest."""
        wanted = self._pinned or (self._revisions and self._revisions.commit_of(self.name))
        with _asking():
            try:
                commit = self._describe(wanted or "main").sha
            except DownloadError as error:
                if error.status != 404 and not (mirror() and error.status in (200, 403)):
                    raise
                commit = None
            if is_commit(commit):
                return commit
            if wanted and not mirror():
                remedy = "" if self._pinned else f"; to take the newest, delete its files and {RECORD_FILE}"
                raise DownloadError(f"the hub has no revision {wanted} of it{remedy}")
        if wanted:
            inform(f"The mirror does not have {self.name} at the revision {wanted}. Its main is used.")
        return UNKNOWN

    def _describe(self, revision: str | None) -> DatasetInfo:
        def ask() -> DatasetInfo:
            with _guided_client():
                return self._api.dataset_info(self.name, revision=revision)

        return retried(ask, self._endpoint, _TOKEN_ADVICE)

    def files(self, folder: str | None = None) -> dict[str, RepoFile]:
        """By path, all that is in the repository or under one of its folders."""
        revision = self.revision
        tree = self._api.list_repo_tree(
            self.name, folder, recursive=True, revision=revision, repo_type="dataset"
        )
        with _asking():
            try:
                with explained(), _guided_client():  # the client retries each page itself
                    files = list(islice((file for file in tree if isinstance(file, RepoFile)), MAX_FILES + 1))
            except DownloadError as error:
                if error.status != 404 or not mirror():
                    raise
                # A mirror that is a plain folder cannot have both the data set's record and its tree.
                named = self._describe(None if revision == UNKNOWN else revision).siblings or ()
                files = [RepoFile(path=file.rfilename, size=0, oid="") for file in named]
        if len(files) > MAX_FILES:
            raise DownloadError(f"it has more than the limit of {MAX_FILES:,} files")
        self._hashes |= {file.path: file.lfs.sha256 for file in files if file.lfs}
        return {file.path: file for file in files if _stays_inside(file.path)}

    @contextmanager
    def open(self, path: str, quiet: bool = False, keep: bool = False) -> Iterator[IO[bytes]]:
        """One file, from the client's own cache or downloaded.

        Not by ``hf_hub_download``, which asks twice for each file, drops what an interrupted command had
        got, and refuses a mirror that is a plain folder.
        """
        where = {"repo_type": "dataset", "revision": self.revision}
        if is_commit(self.revision) and isinstance(
            held := try_to_load_from_cache(self.name, path, **where), str
        ):
            with Path(held).open("rb") as file:
                yield file
            return
        with _asking():
            url = hf_hub_url(self.name, path, endpoint=self._endpoint, **where)
            headers = {} if mirror() else build_hf_headers(**_AGENT)
            transfer = Transfer(url, quiet, get_session(), headers, _TOKEN_ADVICE)
            with transfer.open(keep, self._hashes.get(path)) as download:
                yield download

    def record(self, place: Path) -> None:
        """Note that this file or folder came from here."""
        if self._revisions:
            self._revisions.add(place, f"{self.name}@{self.revision}")


def _stays_inside(path: str) -> bool:
    """Listed names become paths under a folder, which they must not leave."""
    return not {"", ".."} & set(path.replace("\\", "/").split("/")) and ":" not in path


@contextmanager
def _asking() -> Iterator[None]:
    if is_offline():
        raise DownloadError("downloads are off; run `spatial-evals fetch` with SPATIAL_EVALS_OFFLINE unset")
    try:
        yield
    except DownloadError as error:
        advice = "; accept the data set's terms on the hub, and set HF_TOKEN or run `hf auth login`"
        if error.status in (401, 403, 429):
            raise DownloadError(f"{error}{_TOKEN_ADVICE if error.status == 429 else advice}") from None
        raise


@contextmanager
def _guided_client() -> Iterator[None]:
    """Left alone, the client waits for an answer without end, and follows a link out of the mirror."""

    def guide(request: httpx.Request) -> None:
        request.url = httpx.URL(mirrored(str(request.url)))
        request.headers["Host"] = request.url.netloc.decode()
        request.extensions["timeout"] = TIMEOUT.as_dict()

    def notice(response: httpx.Response) -> None:
        if response.status_code == 429:
            announce_wait(response.url.netloc.decode(), _TOKEN_ADVICE)

    hooks = get_session().event_hooks
    hooks["request"].append(guide)
    hooks["response"].append(notice)
    try:
        yield
    except httpx.HTTPError:  # some are ValueErrors too
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DownloadError("the answer is no file list", 200) from None
    finally:
        hooks["request"].remove(guide)
        hooks["response"].remove(notice)
