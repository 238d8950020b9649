"""Reading a safetensors checkpoint without loading it whole."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded

# numpy has no bfloat16, so those values are read as their bits.
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    kind: str
    file: Path
    offset: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def rows(self, start: int, stop: int) -> NDArray[np.float32]:
        stored = np.dtype(_STORED_AS[self.kind])
        width = math.prod(self.shape[1:])
        count = (min(stop, self.shape[0]) - start) * width
        values = np.fromfile(self.file, stored, count, offset=self.offset + start * width * stored.itemsize)
        if self.kind == "BF16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32, copy=False).reshape(-1, *self.shape[1:])


def read_json(path: Path) -> Json:
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise UsageError(coded("local.file_missing", parent=path.parent, name=path.name)) from error
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise UsageError(coded("local.not_json", path=path))
    return value


def list_tensors(folder: Path) -> list[Tensor]:
    index = folder / "model.safetensors.index.json"
    shards = set(read_json(index)["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return [tensor for shard in sorted(shards) for tensor in read_header(folder / shard)]


def read_header(file: Path) -> list[Tensor]:
    if not file.is_file():
        raise UsageError(coded("local.file_missing", parent=file.parent, name=file.name))
    file_size = file.stat().st_size
    tensors = []
    try:
        with file.open("rb") as stream:
            start = 8 + int.from_bytes(stream.read(8), "little")
            if start > min(file_size, 100_000_000):
                raise ValueError("the header is too long")
            header = json.loads(stream.read(start - 8))
        for name, entry in header.items():
            if name == "__metadata__":
                continue
            kind = entry["dtype"]
            if kind not in _STORED_AS:
                raise UsageError(coded("local.quantised", file=file, kind=kind))
            tensor = Tensor(name, tuple(entry["shape"]), kind, file, start + entry["data_offsets"][0])
            if tensor.offset + tensor.size * np.dtype(_STORED_AS[kind]).itemsize > file_size:
                raise ValueError("the file is cut short")
            tensors.append(tensor)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(coded("local.damaged", file=file)) from error
    return tensors
