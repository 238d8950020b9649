from contextlib import ExitStack

import pytest

from milepost.config.model import ModelSettings
from milepost.models import open_model, transport
from milepost.models.presets import PRESETS
from tests.support.scripted import ScriptedServer


@pytest.fixture(autouse=True)
def no_provider_addresses(monkeypatch):
    for preset in PRESETS.values():
        if preset.url_variable:
            monkeypatch.delenv(preset.url_variable, raising=False)


@pytest.fixture(params=["chat", "responses", "messages"])
def wire_format(request):
    return request.param


@pytest.fixture
async def connect(monkeypatch):
    """Opens a model on a URL, or on a new server that plays a script. Returns the model and the server."""
    monkeypatch.setattr(transport, "FIRST_PAUSE", 0.001)
    models = []
    with ExitStack() as servers:

        def connect(script, name="openai/scripted", **settings):
            server = None if isinstance(script, str) else servers.enter_context(ScriptedServer(script))
            url = server.url if server else script
            models.append(open_model(ModelSettings(name=name, base_url=url, **settings)))
            return models[-1], server

        yield connect
        for model in models:
            await model.close()
