"""The base of all that a recipe stores, and the paths and keys that it may hold."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def inside(path: str) -> str:
    if path.startswith("/") or "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"{path[:80]!r} is not a plain relative path")
    return path


Relative = Annotated[str, AfterValidator(inside)]
Key = Annotated[str, Field(pattern=r"^[A-Za-z]\w{0,30}$")]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid", coerce_numbers_to_str=True)

    def but(self, **changes: Any) -> Any:
        return self.model_copy(update=changes)
