"""Each account's sources. Only the owner adds one, since its address is reached from this machine."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field, SecretStr

from milepost.errors import UsageError
from milepost.features.sources import asking
from milepost.features.sources.registry import MAX_ROWS, TIMEOUT, Source, Sources
from milepost.interfaces.web.access import Caller, the_owner
from milepost.interfaces.web.schemas import Body
from milepost.messages import coded, message_of

api = APIRouter(prefix="/sources", tags=["sources"])
ui = APIRouter(prefix="/sources")


class NewSource(Body):
    name: str = Field(max_length=50)
    url: SecretStr = Field(max_length=2000)
    password: SecretStr = Field(SecretStr(""), max_length=500)
    writable: bool = False
    timeout: int = Field(TIMEOUT, ge=1, le=86_400)
    max_rows: int = Field(MAX_ROWS, ge=1, le=10**12)


class SourceView(BaseModel):
    name: str
    url: str = Field(description="Without the password.")
    writable: bool
    timeout: float = Field(description="Seconds for one statement.")
    max_rows: int


class Tested(BaseModel):
    dialect: str
    tables: int


def _own(source: str, caller: Caller) -> str:
    if source not in Sources(caller.owner).names():
        raise HTTPException(404, coded("source.unknown", name=source[:50]))
    return source


Own = Annotated[str, Depends(_own)]


def _view(source: Source) -> SourceView:
    return SourceView.model_validate(source.shown())


@api.get("")
def list_sources(caller: Caller) -> list[SourceView]:
    """Give their names as `sources` to a run, a recipe's run or a schedule."""
    return [_view(source) for source in Sources(caller.owner).all()]


@ui.post("", status_code=201, dependencies=[Depends(the_owner)])
def add_source(wanted: NewSource, caller: Caller) -> SourceView:
    options = wanted.model_dump(include={"writable", "timeout", "max_rows"})
    url, password = wanted.url.get_secret_value(), wanted.password.get_secret_value()
    return _view(Sources(caller.owner).add(wanted.name, url, password=password, **options))


@ui.post("/{source}/test")
def try_source(name: Own, caller: Caller) -> Tested:
    try:
        found = asking.catalogue(Sources(caller.owner).get(name))
    except asking.SourceError as error:
        raise UsageError(message_of(error)) from None
    return Tested(dialect=found.dialect, tables=len(found.tables))


@ui.delete("/{source}", status_code=204)
def remove_source(name: Own, caller: Caller) -> None:
    Sources(caller.owner).remove(name)
