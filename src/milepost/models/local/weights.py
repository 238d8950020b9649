"""From a model's name to a GGUF file on this machine."""

import hashlib
import os
import re
from pathlib import Path

from milepost.config import paths
from milepost.disk import with_home
from milepost.errors import MilepostError, UsageError
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.models.local.failures import require
from milepost.models.local.progress import OnStatus

# Raise this when conversion changes, so that files made the old way are not used.
_LAYOUT = "v1"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.gguf))?")
_PREFERRED = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_SPLIT = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_CHECKPOINT_FILE = re.compile(
    r"config\.json|tokenizer(_config)?\.json|chat_template\.jinja|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
)


def fetch_gguf(source: str, on_status: OnStatus) -> Path:
    """The GGUF for a file, a checkpoint folder, `OWNER/REPO` or `OWNER/REPO/FILE.gguf`.

    Downloads and converts at most once, even across processes; after that it needs no network.
    """
    if ready := find_gguf(source):
        return ready
    require("gguf", "huggingface_hub", "numpy")

    target = _cache_entry(source)
    partial = target.with_suffix(".partial")
    try:
        with file_lock(lock := target.with_suffix(".lock"), wait=False) as free:
            if not free:
                on_status(coded("local.waiting", source=source))
        with file_lock(lock):
            try:
                if not target.exists():
                    partial.unlink(missing_ok=True)
                    _build(source, partial, on_status)
                    partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise MilepostError(
            coded("local.cannot_write", parent=target.parent, strerror=error.strerror or "the disk is full")
        ) from error
    return _unlinked(target)


def find_gguf(source: str) -> Path | None:
    """The GGUF, if it is here already. Never touches the network."""
    path = with_home(source)
    if path.is_file():
        try:
            with path.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            raise UsageError(coded("local.unreadable", path=path, strerror=error.strerror)) from error
        if magic != b"GGUF":
            raise UsageError(coded("local.not_gguf", path=path))
        return path.absolute()
    target = _cache_entry(source)
    return _unlinked(target) if target.exists() else None


def _unlinked(entry: Path) -> Path:
    # One step only: llama.cpp finds the other parts of a split model by the first one's name.
    return entry.readlink() if entry.is_symlink() else entry


def _cache_entry(source: str) -> Path:
    path, identity = with_home(source), source
    if source and path.is_dir():
        files = sorted(file for file in path.resolve().glob("*") if _CHECKPOINT_FILE.fullmatch(file.name))
        identity = repr(
            [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
        )
    elif not (match := _HUB_NAME.fullmatch(source)) or match[1].endswith(".gguf"):
        raise UsageError(coded("local.no_model", source=repr(source)))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return paths.cache() / "models" / _LAYOUT / f"{path.name.removesuffix('.gguf')}-{digest}.gguf"


def _build(source: str, target: Path, on_status: OnStatus) -> None:
    from milepost.models.local import convert, hub

    folder = with_home(source)
    if not folder.is_dir():
        owner, name, *rest = source.split("/", 2)
        repo = f"{owner}/{name}"
        sizes = hub.list_files(repo)
        if parts := choose_gguf(repo, list(sizes), "".join(rest)):
            target.symlink_to(hub.download(repo, parts, sizes, on_status)[0].absolute())
            return
        wanted = [file for file in sizes if _CHECKPOINT_FILE.fullmatch(file)]
        if "config.json" not in wanted or not any(file.endswith(".safetensors") for file in wanted):
            raise UsageError(coded("local.no_weights", repo=repo))
        # The architecture is checked before gigabytes are spent on it.
        folder = hub.download(repo, ["config.json"], sizes, lambda _: None)[0].parent
        convert.read_config(folder, source)
        folder = hub.download(repo, wanted, sizes, on_status)[0].parent
    convert.convert(folder, source, target, on_status)
    with target.open("r+b") as file:
        os.fsync(file.fileno())


def choose_gguf(repo: str, files: list[str], named: str) -> list[str]:
    """The parts of the named GGUF, or else of the repository's best one; empty if it has none."""
    models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
    if named and named not in models:
        others = ", ".join(models[:5]) or "none"
        raise UsageError(coded("local.no_such_file", repo=repo, named=named, others=others))
    if not models:
        return []
    preferred = (file for precision in _PREFERRED for file in models if precision in file.lower())
    stem = _SPLIT.sub("", named or next(preferred, models[0]))
    return [file for file in models if _SPLIT.sub("", file) == stem]
