"""Saving a download in the workspace."""

from __future__ import annotations

import filecmp
import itertools
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..answers import Answer, Refusal, answering
from ..listing import human_size

DOWNLOADS = Path("downloads")


def too_large(url: str, max_bytes: int) -> str:
    return (
        f"{url} is larger than {human_size(max_bytes)}, so nothing was saved. "
        "Download it with python or shell, or the user can raise web.max_download_mb."
    )


def safe_name(suggested: str) -> str:
    """A site's name for a file, made harmless as a path and in a command."""
    name = re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", suggested)[-1]).strip("._-") or "download"
    suffix = Path(name).suffix[:12]
    return name.removesuffix(suffix)[:48] + suffix


def keep_download(source: Path, suggested: str) -> Path:
    """Copy a file into the workspace, never over another. The same file twice is kept once."""
    DOWNLOADS.mkdir(exist_ok=True)
    wanted = target = DOWNLOADS / safe_name(suggested)
    numbers = itertools.count(2)
    while os.path.lexists(target):
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            return target
        target = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    try:
        shutil.copyfile(source, target)
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    return target


def saved_note(path: Path) -> str:
    return f"Saved as {path} ({human_size(path.stat().st_size)})."


@answering
def download(url: str, path: str, seconds: float, most: int) -> Answer:
    """Byte for byte, for a recipe's input. `path` is a new folder. The answer's `text` is the file's name in it."""
    from email.message import Message

    import urllib3

    from .addresses import proxy_complaint, proxy_url, web_address

    url, headers = web_address(url), Message()
    retries = urllib3.Retry(connect=1, read=0, redirect=10)
    try:
        with urllib3.ProxyManager(proxy_url(), retries=retries, timeout=seconds) as pool:
            response = pool.request("GET", url, preload_content=False)
            if response.status != 200:
                cause = proxy_complaint(response.reason) or f"The server answered {response.status}."
                raise Refusal(f"{url} could not be fetched. {cause}")
            headers["Content-Disposition"] = response.headers.get("Content-Disposition", "")
            name = safe_name(headers.get_filename() or unquote(urlsplit(url).path))
            Path(path).mkdir(parents=True)
            with Path(path, name).open("wb") as file:
                for piece in response.stream():
                    if file.write(piece) and file.tell() > most:
                        raise Refusal(too_large(url, most))
    except urllib3.exceptions.HTTPError as error:
        raise Refusal(f"{url} could not be fetched. {proxy_complaint(str(error)) or error}") from None
    return {"text": name}
