"""A data set on the Hugging Face hub, through the hub's client."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, TypeVar

from huggingface_hub import HfApi, get_session, hf_hub_url, is_offline_mode, try_to_load_from_cache
from huggingface_hub.hf_api import DatasetInfo, RepoFile
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from spatial_evals import __version__
from spatial_evals.data.catalogue import DataFile
from spatial_evals.data.offline import how_to_download, is_offline
from spatial_evals.data.retrying import DownloadError, retried
from spatial_evals.data.revisions import RECORD_FILE, UNKNOWN, Revisions, is_commit
from spatial_evals.data.transfer import TIMEOUT, cached, explained, mirror, mirrored, require_content, save
from spatial_evals.errors import inform
from spatial_evals.files.writing import writing

MAX_FILES = 200_000

_AGENT = {"library_name": "spatial-evals", "library_version": __version__}
_TOKEN_ADVICE = "; the hub allows more requests with a token in HF_TOKEN"

T = TypeVar("T")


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
    def _headers(self) -> dict[str, str]:
        return dict(build_hf_headers(token=self._api.token, **_AGENT))

    @cached_property
    def revision(self) -> str:
        """The pinned commit, else that of the data folder's earlier files, else the newest."""
        wanted = self._pinned or (self._revisions and self._revisions.commit_of(self.name))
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
        return _ask(self._api.dataset_info, self.name, revision=revision, timeout=TIMEOUT)

    def files(self, folder: str | None = None) -> dict[str, RepoFile]:
        """By path, all that is in the repository or under one of its folders."""
        tree = f"{self._endpoint}/api/datasets/{self.name}/tree/{self.revision}/{folder or ''}".rstrip("/")
        url: str | None = f"{tree}?recursive=true&expand=false"
        files: list[RepoFile] = []
        try:
            while url and len(files) <= MAX_FILES:
                page, url = _ask(self._page, url)
                files += page
        except DownloadError as error:
            if error.status != 404 or not mirror() or files:
                raise
            # A mirror that is a plain folder cannot have both the data set's record and its tree.
            named = self._describe(None if self.revision == UNKNOWN else self.revision).siblings or ()
            files = [RepoFile(path=file.rfilename, size=0, oid="") for file in named]
        if len(files) > MAX_FILES:
            raise DownloadError(f"it has more than the limit of {MAX_FILES:,} files")
        self._hashes |= {file.path: file.lfs.sha256 for file in files if file.lfs}
        return {file.path: file for file in files if _stays_inside(file.path)}

    def _page(self, url: str) -> tuple[list[RepoFile], str | None]:
        """Not by ``list_repo_tree``, which waits without end and follows a link out of the mirror."""
        answer = get_session().get(mirrored(url), headers=self._headers, timeout=TIMEOUT)
        hf_raise_for_status(answer)
        files = [RepoFile(**entry) for entry in answer.json() if entry["type"] == "file"]
        return files, answer.links.get("next", {}).get("url")

    @contextmanager
    def open(self, path: str, keep: bool = False, one_of_many: bool = False) -> Iterator[IO[bytes]]:
        """One file, from the client's own cache or downloaded.

        The client refuses a mirror that is a plain folder, and asks twice for each file, which thousands of
        small ones cannot afford. Those are plain addresses.
        """
        where, is_fixed = {"repo_type": "dataset", "revision": self.revision}, is_commit(self.revision)
        if is_fixed and isinstance(held := try_to_load_from_cache(self.name, path, **where), str):
            with Path(held).open("rb") as file:
                yield file
            return

        def by_client(place: Path) -> None:
            if _raise_refusal not in (hooks := get_session().event_hooks["response"]):
                hooks.append(_raise_refusal)
            with writing(place), tempfile.TemporaryDirectory(dir=place.parent) as scratch:
                # Forced, it reports a failure of its first request instead of trying for minutes.
                got = self._api.hf_hub_download(
                    self.name, path, local_dir=scratch, force_download=True, **where
                )
                Path(got).replace(place)

        url = hf_hub_url(self.name, path, endpoint=self._endpoint, **where)
        is_plain = one_of_many or mirror() or not is_fixed
        get = partial(save, url, headers=self._headers, quiet=one_of_many) if is_plain else by_client
        with cached(url, partial(_ask, get), keep and is_fixed) as download:
            require_content(download, DataFile.model_construct(sha256=self._hashes.get(path)))
            yield download

    def record(self, place: Path) -> None:
        """Note that this file or folder came from here."""
        if self._revisions:
            self._revisions.add(place, f"{self.name}@{self.revision}")


def _raise_refusal(answer: Any) -> None:
    """The client would sleep as long as it is told, five times. Its other users keep that."""
    if answer.status_code == 429 and _AGENT["library_name"] in answer.request.headers.get("user-agent", ""):
        answer.raise_for_status()


def _stays_inside(path: str) -> bool:
    """Listed names become paths under a folder, which they must not leave."""
    return not {"", ".."} & set(path.replace("\\", "/").split("/")) and ":" not in path


def _ask(request: Callable[..., T], *arguments: Any, **named: Any) -> T:
    if is_offline():
        raise DownloadError(f"downloads are off. {how_to_download().rstrip('.')}")
    if is_offline_mode():
        raise DownloadError("HF_HUB_OFFLINE is set")
    try:
        return retried(explained()(partial(request, *arguments, **named)), _TOKEN_ADVICE)
    except DownloadError as error:
        if error.status in (401, 403):
            error.args = (f"{error}; accept the data set's terms, and set HF_TOKEN or run `hf auth login`",)
        raise
