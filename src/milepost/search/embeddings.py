"""The optional embedder. Searches use a model that is already on disk and never wait long for it."""

from __future__ import annotations

import re
import threading
import time
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from milepost.config import paths
from milepost.config.features import MemorySettings
from milepost.disk import with_home
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_BATCH = 16
_LONGEST = 1000
_OWN_MODEL_FILE = "onnx/model.onnx"
_UNRELATED = 0.3
"""The cosine below which two texts are taken to have nothing in common."""
_loading = threading.Lock()


class Degraded(Exception):
    """Why this search has to do with keywords. Nothing is switched off: the next one tries again."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"Keyword search only: {reason}.")


def wanted(settings: MemorySettings) -> bool:
    return bool(settings.embedding_model) and find_spec("fastembed") is not None


def require_model(settings: MemorySettings) -> None:
    if not _folder(settings.embedding_model).is_dir():
        raise Degraded(coded("search.not_downloaded"))


def embed(texts: Sequence[str], settings: MemorySettings) -> list[bytes]:
    """Unit vectors for as many of the first texts as the time allows, and at least for one."""
    require_model(settings)
    name = settings.embedding_model
    deadline = time.monotonic() + settings.embedding_timeout
    vectors: list[bytes] = []
    failures: list[Exception] = []

    def work() -> None:
        try:
            for start in range(0, len(texts), _BATCH):
                if time.monotonic() < deadline:
                    vectors.extend(_vectors(name, texts[start : start + _BATCH]))
        except Exception as error:
            failures.append(error)

    # Not a daemon: the ONNX runtime aborts the process if it ends in the middle of a batch.
    worker = threading.Thread(target=work, name="embedder")
    worker.start()
    worker.join(settings.embedding_timeout)
    if failures:
        raise Degraded(coded("search.failed", failures=_cause(failures[0])))
    if not vectors:
        raise Degraded(coded("search.timed_out"))
    return vectors[:]


def nearest(query: bytes, vectors: Sequence[bytes], limit: int) -> list[int]:
    """Positions of the vectors that are related to the query's, closest first."""
    import numpy as np

    wanted = np.frombuffer(query, np.float32)
    scores = np.frombuffer(b"".join(vectors), np.float32).reshape(-1, len(wanted)) @ wanted
    return [int(at) for at in np.argsort(-scores, kind="stable")[:limit] if scores[at] >= _UNRELATED]


def fetch(settings: MemorySettings) -> None:
    """Download the model unless it is here. Its folder appears only when it is whole."""
    name = settings.embedding_model
    folder = _folder(name)
    if folder.is_dir():
        return
    if with_home(name).is_absolute():
        raise UsageError(coded("search.no_folder", name=name))
    from huggingface_hub import snapshot_download

    from milepost.locks import file_lock

    known = _described(name)
    weights = [known["model_file"], *known["additional_files"]] if known else [_OWN_MODEL_FILE]
    partial = folder.with_name(f"{folder.name}.partial")
    with file_lock(folder.with_name(f"{folder.name}.lock")):
        if folder.is_dir():
            return
        try:
            source = known["sources"]["hf"] if known else name
            snapshot_download(source, local_dir=partial, allow_patterns=["*.json", *weights])
        except Exception as error:
            raise MilepostError(coded("search.cannot_download", name=name, cause=_cause(error))) from error
        if not (partial / weights[0]).is_file():
            raise UsageError(coded("search.no_weights", name=name, weights=weights[0]))
        partial.rename(folder)


def _folder(name: str) -> Path:
    own = with_home(name)
    return own if own.is_absolute() else paths.cache() / "embeddings" / re.sub(r"[^\w-]", "_", name)


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:120] or type(error).__name__


def _described(name: str) -> dict[str, Any] | None:
    from fastembed import TextEmbedding

    return next(
        (m for m in TextEmbedding.list_supported_models() if m["model"].lower() == name.lower()), None
    )


@cache
def _model(name: str, folder: Path) -> TextEmbedding:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if not _described(name):
        # The width is only a label here: vectors are as wide as the model makes them.
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0, model_file=_OWN_MODEL_FILE
        )
    warnings.filterwarnings("ignore", message=".*now uses mean pooling")
    return TextEmbedding(name, cache_dir=str(folder), specific_model_path=str(folder))


def _vectors(name: str, texts: Sequence[str]) -> list[bytes]:
    import numpy as np

    with _loading:
        model = _model(name, _folder(name))
    readable = [text[:_LONGEST].encode(errors="replace").decode() for text in texts]
    return [(row / (np.linalg.norm(row) or 1)).astype(np.float32).tobytes() for row in model.embed(readable)]
