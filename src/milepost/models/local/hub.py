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
from milepost.models.local.failures import DownloadRefused
from milepost.models.local.progress import OnStatus, Progress, readable_size, require_space


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise UsageError(f"{repo} is not a hub name: write OWNER/REPO, or the path of a model.") from error
    except HfHubHTTPError as error:
        raise DownloadRefused(
            f"The model hub refused {repo} (HTTP {error.response.status_code}): check the name, "
            "set HF_TOKEN if the model is gated, or use --model local/PATH with a file of your own."
        ) from error
    except (httpx2.HTTPError, OSError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise MilepostError(
                f"Cannot save {repo} in {constants.HF_HUB_CACHE} ({error.strerror}): "
                "make room, or set HF_HOME to another folder."
            ) from error
        raise DownloadRefused(
            f"Could not download {repo} ({type(error).__name__}): check the network, "
            "set HF_ENDPOINT to a mirror, or use --model local/PATH with a file of your own."
        ) from error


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
        on_status(f"Downloading {repo} ({readable_size(total)}) to {constants.HF_HUB_CACHE}, once.")
    progress = Progress("Downloading", total, on_status)

    class StatusBar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), file=io.StringIO(), disable=True)
            progress.advance(options.get("initial", 0))

        def update(self, n: float | None = 1) -> None:
            progress.advance(int(n or 0))

    with _explained(repo):
        return [Path(huggingface_hub.hf_hub_download(repo, name, tqdm_class=StatusBar)) for name in names]
