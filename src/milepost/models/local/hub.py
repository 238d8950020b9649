"""Downloads from the Hugging Face hub, through its own client and into its own cache."""

import errno
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm  # type: ignore[import-untyped]

from milepost import secrets
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded
from milepost.models.local.failures import DownloadRefused
from milepost.models.local.progress import OnStatus, Progress, readable_size, require_space


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise UsageError(coded("local.bad_name", repo=repo)) from error
    except HfHubHTTPError as error:
        raise DownloadRefused(
            coded("local.hub_refused", repo=repo, status_code=error.response.status_code)
        ) from error
    except (httpx2.HTTPError, OSError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise MilepostError(
                coded(
                    "local.cannot_save",
                    repo=repo,
                    hf_hub_cache=constants.HF_HUB_CACHE,
                    strerror=error.strerror,
                )
            ) from error
        raise DownloadRefused(coded("local.cannot_download", repo=repo, name=type(error).__name__)) from error


def list_files(repo: str) -> dict[str, int]:
    """Each file's size in bytes, by its path in the repository."""
    if token := huggingface_hub.get_token():
        secrets.protect(token)
    with _explained(repo):
        entries = huggingface_hub.list_repo_tree(repo, recursive=True)
        return {entry.path: entry.size for entry in entries if isinstance(entry, huggingface_hub.RepoFile)}


def download(repo: str, names: Sequence[str], sizes: dict[str, int], on_status: OnStatus) -> list[Path]:
    cached = {name for name in names if isinstance(huggingface_hub.try_to_load_from_cache(repo, name), str)}
    total = sum(sizes[name] for name in names if name not in cached)
    if total:
        require_space(Path(constants.HF_HUB_CACHE), total, "HF_HOME")
        on_status(
            coded(
                "local.downloading",
                repo=repo,
                total=readable_size(total),
                hf_hub_cache=constants.HF_HUB_CACHE,
            )
        )
    progress = Progress("Downloading", total, on_status)

    class StatusBar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), file=io.StringIO(), disable=True)
            progress.advance(options.get("initial", 0))

        def update(self, n: float | None = 1) -> None:
            progress.advance(int(n or 0))

    with _explained(repo):
        return [Path(huggingface_hub.hf_hub_download(repo, name, tqdm_class=StatusBar)) for name in names]
