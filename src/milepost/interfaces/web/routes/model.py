"""The owner's choice of model, with its key and price. Not part of the API."""

from contextlib import nullcontext, suppress

from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field

from milepost.config import keys
from milepost.config.load import load_settings
from milepost.config.model import ModelSettings, Price
from milepost.config.save import save_table
from milepost.engine.roster import Roster
from milepost.errors import UsageError
from milepost.events import Json, Message
from milepost.interfaces.web.access import TheRun, TheSite, own_run, the_owner
from milepost.interfaces.web.schemas import Body
from milepost.interfaces.web.site import Site
from milepost.interfaces.web.typed_keys import on_trial, variable_for
from milepost.messages import coded
from milepost.models import default_model_name, open_model
from milepost.models.base import Request
from milepost.models.presets import PRESETS

router = APIRouter(dependencies=[Depends(the_owner)])
_TEST_SECONDS = 30
_KEPT_FOR_ANY_MODEL = {"timeout", "retries"}
_KEPT_FOR_ONE_ADDRESS = {"wire_format", "anthropic_version", "headers"}


class Choice(Body):
    provider: str = Field(max_length=40)
    model: str = Field("", max_length=200)
    address: str = Field("", max_length=500)
    key: str = Field("", max_length=8192, description="Empty keeps the one that this address has.")
    price: Price | None = None


@router.get("/model")
def show_model(site: TheSite) -> Json:
    model = _present(site)
    in_use = model.name or default_model_name()
    provider, _, name = in_use.partition("/")
    providers = {
        name: {"model": preset.default_model, "address": preset.base_url, "self_hosted": preset.self_hosted}
        | {"has_key": any(map(keys.read, preset.key_variables))}
        for name, preset in PRESETS.items()
    }
    chosen = {"provider": provider, "model": name, "address": model.base_url or "", "price": model.price}
    now = {"in_use": in_use, "is_fixed": _is_fixed(site)}
    return chosen | now | {"has_key": bool(keys.read(model.api_key_env or "")), "providers": providers}


@router.post("/model/test")
async def test_model(site: TheSite, body: Choice) -> Json:
    """One short request. It answers with the price, if that is known."""
    with on_trial(body.key) if body.key.strip() else nullcontext() as variable:
        brief = {"retries": 0, "timeout": _TEST_SECONDS} | ({"api_key_env": variable} if variable else {})
        model = open_model(_chosen(site, body).model_copy(update=brief))
    try:
        question = Request("", [Message(role="user", text="Reply with: OK")], max_output=256)
        await model.complete(question, lambda delta: None)
        return {"price": model.price()}
    finally:
        await model.close()


@router.put("/model", status_code=204)
def save_model(site: TheSite, body: Choice) -> None:
    chosen = _save(site, body)
    if (_present(site).name, _present(site).base_url) != (chosen.name, chosen.base_url):
        raise HTTPException(409, coded("model.overridden"))


@router.post("/runs/{run}/mend", status_code=204, dependencies=[Depends(own_run)])
def mend_run(site: TheSite, run: TheRun, body: Choice) -> None:
    """Save the model, and go on with it. What is unset is given too, to replace what the run has stored."""
    way = _save(site, body).model_dump(mode="json", include={"name", "base_url", "api_key_env", "price"})
    if not site.runs.resume(run, {"model": way}):
        raise HTTPException(409, coded("run.going"))


def _present(site: Site) -> ModelSettings:
    return Roster(site.settings()).settings_of("")


def _is_fixed(site: Site) -> bool:
    """Whether an option of the server wins over the file that the page writes."""
    with suppress(UsageError):  # A broken file is reported on every page.
        saved, present = Roster(load_settings(site.config_file)).settings_of(""), _present(site)
        return (saved.name, saved.base_url) != (present.name, present.base_url)
    return False


def _chosen(site: Site, body: Choice) -> ModelSettings:
    if body.provider == "local":
        return ModelSettings(name="local")
    if (preset := PRESETS.get(body.provider)) is None:
        raise UsageError(coded("model.not_offered", model=repr(body.provider)))
    old, name = _present(site), f"{body.provider}/{body.model.strip().removeprefix(f'{body.provider}/')}"
    address = body.address.strip() if body.address.strip().rstrip("/") not in ("", preset.base_url) else None
    same_address = (old.name.partition("/")[0], old.base_url) == (body.provider, address)
    kept = _KEPT_FOR_ANY_MODEL | (_KEPT_FOR_ONE_ADDRESS if same_address else set())
    values = old.model_dump(exclude_unset=True, include=None if same_address and old.name == name else kept)
    usual = next(iter(preset.key_variables), "")
    variable: str | None = variable_for(usual, address)
    if not body.key.strip():
        variable = old.api_key_env if same_address else variable if keys.saved(variable or "") else None
    way = {"name": name, "base_url": address, "api_key_env": None if variable == usual else variable}
    return ModelSettings(**values | way | {"price": body.price})


def _save(site: Site, body: Choice) -> ModelSettings:
    chosen = _chosen(site, body)
    if chosen.name != "local":
        with on_trial(body.key) if body.key.strip() else nullcontext(chosen.api_key_env) as variable:
            open_model(chosen.model_copy(update={"api_key_env": variable}))  # It refuses what cannot work.
        if body.key.strip():
            keys.save(chosen.api_key_env or PRESETS[body.provider].key_variables[0], body.key)
    cleared = dict.fromkeys(ModelSettings.model_fields)
    save_table("model", cleared | chosen.model_dump(mode="json", exclude_unset=True), site.config_file)
    return chosen
