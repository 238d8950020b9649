"""What the toolbox page reads and changes. Each account has its own. Not part of the API."""

from fastapi import APIRouter

from milepost.events import Json
from milepost.features.toolbox.stored_tools import Toolbox
from milepost.interfaces.web.access import Caller

ui = APIRouter()


@ui.get("/toolbox")
def list_tools(caller: Caller) -> list[Json]:
    return [tool.model_dump() for tool in Toolbox(caller.owner).list()]


@ui.delete("/toolbox/{name}", status_code=204)
def remove_tool(caller: Caller, name: str) -> None:
    Toolbox(caller.owner).remove(name)
