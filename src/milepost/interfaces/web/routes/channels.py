"""Setting chat channels up, which is the owner's, and pairing, which is everyone's. Not part of the API."""

import asyncio
from contextlib import ExitStack

from fastapi import APIRouter, Depends
from pydantic import Field

from milepost.config import keys
from milepost.config.save import save_table
from milepost.errors import UsageError
from milepost.events import Json
from milepost.interfaces.chat.channels import catalog
from milepost.interfaces.chat.channels.catalog import guide_to
from milepost.interfaces.web.access import Caller, TheSite, in_person, the_owner
from milepost.interfaces.web.schemas import Body
from milepost.interfaces.web.site import Site
from milepost.interfaces.web.typed_keys import on_trial, variable_for
from milepost.messages import coded
from milepost.runs.accounts import PAIRED_PEOPLE

router = APIRouter()
_OWNER = [Depends(the_owner)]
_TEST_SECONDS = 30


class Setup(Body):
    fields: dict[str, str] = Field({}, description="Answers to the guide's questions, and a `base_url`.")
    secrets: dict[str, str] = Field({}, description="By the setting that names each one's variable.")
    groups: list[str] = Field([], max_length=100)


@router.get("/channels", dependencies=_OWNER)
def list_channels(site: TheSite, language: str = "en") -> list[Json]:
    tables, running = catalog.configured(site.settings().chat), catalog.configured(site.chat)
    found = []
    for name in catalog.names():
        table = tables.get(name, {})
        guide, labels = guide_to(name, language[:2], table), _labels(name, table)
        found.append(
            {
                "name": name,
                "steps": guide.steps,
                "permissions": guide.permissions,
                "fields": {key: {"label": label, "value": table.get(key)} for key, label in labels.items()},
                "secrets": {
                    key: bool(keys.read(table.get(key, usual))) for key, usual in guide.variables.items()
                },
                "groups": table.get("groups", []),
                "configured": name in tables,
                "needs_restart": tables.get(name) != running.get(name) or name in site.rekeyed,
            }
        )
    return found


@router.put("/channels/{name}", dependencies=_OWNER)
async def set_up_channel(site: TheSite, name: str, body: Setup) -> Json:
    """Nothing is saved until the connection works."""
    changes: Json = {
        key: body.fields.get(key, "").strip() or None for key in _labels(name, _table(site, name, {}))
    }
    changes["groups"] = body.groups or None
    table = _table(site, name, changes)
    variables = guide_to(name, table=table).variables
    typed = {key: body.secrets[key] for key in variables if body.secrets.get(key, "").strip()}
    if not all(key in typed or keys.read(table.get(key, usual)) for key, usual in variables.items()):
        raise UsageError(coded("chat.no_secret"))
    with ExitStack() as trials:
        tried = {key: trials.enter_context(on_trial(value)) for key, value in typed.items()}
        try:
            bot = await asyncio.wait_for(catalog.check(name, table | tried), _TEST_SECONDS)
        except TimeoutError:
            raise UsageError(coded("model.unreachable.other", name=name)) from None
    for key, value in typed.items():
        changes[key] = variable_for(variables[key], None)
        keys.save(changes[key], value)
        site.rekeyed.add(name)
    save_table(f"chat.{name}", {}, site.config_file)
    save_table(f"chat.{name}", changes, site.config_file)
    return {"bot": bot}


@router.delete("/channels/{name}", status_code=204, dependencies=_OWNER)
def remove_channel(site: TheSite, name: str) -> None:
    table = _table(site, name, {})
    variables = guide_to(name, table=table).variables
    save_table(f"chat.{name}", None, site.config_file)
    for key, usual in variables.items():
        keys.forget(table.get(key, usual))


@router.get("/pairings")
def list_pairings(site: TheSite, caller: Caller) -> Json:
    people = site.runs.records.records(PAIRED_PEOPLE).items()
    return {
        "channels": list(catalog.configured(site.settings().chat)),
        "paired": {who: person.get("name", "") for who, person in people if person["owner"] == caller.owner},
    }


@router.post("/pairings", status_code=201)
def make_pairing_code(site: TheSite, caller: Caller) -> Json:
    return {"code": site.accounts.pairing_code(in_person(caller).account)}


@router.delete("/pairings", status_code=204)
def unpair(site: TheSite, caller: Caller, who: str) -> None:
    site.runs.records.update_record(
        PAIRED_PEOPLE, who, lambda old: None if old and old["owner"] == caller.owner else old
    )


def _labels(name: str, table: Json) -> dict[str, str]:
    own_server = {"base_url": ""} if "base_url" in catalog.table_of(name).model_fields else {}
    return own_server | guide_to(name, table=table).questions


def _table(site: Site, name: str, changes: Json) -> Json:
    table = catalog.configured(site.settings().chat).get(name, {}) | changes
    return {key: value for key, value in table.items() if value is not None}
