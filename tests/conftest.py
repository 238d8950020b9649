import gc
import os
import signal

import pytest
from hypothesis import settings

from milepost.engine import warm_sandboxes

# A shell ignores SIGINT in what it starts in the background, and children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Or every full collection of garbage would walk through all the tests and all that they import."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets an empty MILEPOST_HOME, and none of the developer's keys or language."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MILEPOST_HOME", str(folder))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/no-docker.sock")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.delenv("LC_ALL", raising=False)
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name in ("AZURE_OPENAI_ENDPOINT", "MILEPOST_CONFIG"):
            monkeypatch.delenv(name)
    yield folder
    warm_sandboxes.close_all()
