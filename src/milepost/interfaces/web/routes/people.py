"""The owner's page of accounts. Not part of the API."""

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from milepost.events import Json
from milepost.interfaces.web.access import TheSite, the_owner
from milepost.interfaces.web.addresses import as_reached
from milepost.interfaces.web.schemas import LARGEST, Body

router = APIRouter(prefix="/people", dependencies=[Depends(the_owner)])


class NewAccount(Body):
    name: str = Field(max_length=200)
    inherit: bool = False


class NewLink(Body):
    reset_password: bool = False


class Allowance(Body):
    daily_cost: float | None = Field(None, ge=0, le=LARGEST)
    daily_tokens: int | None = Field(None, ge=1, le=10**12)
    daily_steps: int | None = Field(None, ge=1, le=LARGEST)
    daily_time: float | None = Field(None, gt=0, le=LARGEST)


@router.get("")
def list_people(site: TheSite) -> list[Json]:
    spending = site.runs.spending()
    owners = {name: site.accounts.owner(name) for name in site.accounts.names()}
    return [
        {"name": name, "is_owner": not owner, "has_password": site.accounts.has_password(name)}
        | {
            "allowance": spending.allowance(owner),
            **spending.spend(owner, 1).model_dump(include={"today", "limits"}),
        }
        for name, owner in sorted(owners.items(), key=lambda pair: pair[1])
    ]


@router.get("/former")
def had_a_holder(site: TheSite, name: str) -> bool:
    return name not in site.accounts.names() and site.accounts.former_owner(name[:40]) is not None


@router.post("", status_code=201)
def add_person(request: Request, site: TheSite, body: NewAccount) -> Json:
    site.accounts.add(body.name, inherit=body.inherit)
    return make_link(request, site, body.name, NewLink())


@router.post("/{name}/link", status_code=201)
def make_link(request: Request, site: TheSite, name: str, body: NewLink) -> Json:
    if body.reset_password:
        site.accounts.clear_password(name)
    return {"url": site.accounts.sign_in_link(name, as_reached(request, site.server))}


@router.put("/{name}/limits", status_code=204)
def set_limits(site: TheSite, name: str, body: Allowance) -> None:
    site.runs.spending().allow(site.accounts.owner(name), body.model_dump())


@router.delete("/{name}", status_code=204)
def remove_person(site: TheSite, name: str) -> None:
    site.accounts.remove(name)
