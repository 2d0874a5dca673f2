"""A data set on the Hugging Face hub, through the hub's client."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from huggingface_hub import HfApi, get_session, hf_hub_url
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import build_hf_headers, httpx

from spatial_evals import __version__
from spatial_evals.data.offline import is_offline
from spatial_evals.data.transfer import TIMEOUT, DownloadError, explained, fetched, mirror, mirrored, retried

MAX_FILES = 200_000

_AGENT = {"library_name": "spatial-evals", "library_version": __version__}


class Repository:
    """Every method raises DownloadError. A mirror never gets the user's token."""

    def __init__(self, name: str):
        self.name = name
        self._endpoint = mirrored(os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/"))
        self._api = HfApi(self._endpoint, token=False if mirror() else None, **_AGENT)

    def files(self, folder: str | None = None) -> dict[str, RepoFile]:
        """By path, all that is in the repository or under one of its folders."""
        with _asking(), _guided_client():
            try:
                tree = self._api.list_repo_tree(self.name, folder, recursive=True, repo_type="dataset")
                with explained():  # the client retries each page itself
                    files = list(islice((file for file in tree if isinstance(file, RepoFile)), MAX_FILES + 1))
            except DownloadError as error:
                if error.status != 404 or not mirror():
                    raise
                # A mirror that is a plain folder cannot have both the data set's record and its tree.
                record = retried(lambda: self._api.dataset_info(self.name))
                files = [RepoFile(path=file.rfilename, size=0, oid="") for file in record.siblings or ()]
            if len(files) > MAX_FILES:
                raise DownloadError(f"it has more than the limit of {MAX_FILES:,} files")
            return {file.path: file for file in files if _stays_inside(file.path)}

    @contextmanager
    def open(self, path: str, quiet: bool = False) -> Iterator[IO[bytes]]:
        """One file, downloaded.

        Not by ``hf_hub_download``: it asks twice for each file, and refuses a mirror that is a plain folder.
        """
        url = hf_hub_url(self.name, path, repo_type="dataset", endpoint=self._endpoint)
        headers = None if mirror() else build_hf_headers(**_AGENT)
        with _asking(), fetched(url, quiet, get_session(), headers) as file:
            yield file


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
        if error.status not in (401, 403):
            raise
        raise DownloadError(
            f"{error}; accept the data set's terms on the hub and run `hf auth login`"
        ) from None


@contextmanager
def _guided_client() -> Iterator[None]:
    """Left alone, the client waits for a listing without end, and follows a link out of the mirror."""

    def guide(request: httpx.Request) -> None:
        request.url = httpx.URL(mirrored(str(request.url)))
        request.headers["Host"] = request.url.netloc.decode()
        request.extensions["timeout"] = TIMEOUT.as_dict()

    hooks = get_session().event_hooks["request"]
    hooks.append(guide)
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DownloadError("the answer is no file list") from None
    finally:
        hooks.remove(guide)
