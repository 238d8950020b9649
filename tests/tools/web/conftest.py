"""One sandbox for each test file, with no network but `site` and `secure`. `barred` is outside the policy."""

import ssl
import subprocess

import pytest
import pytest_asyncio

from milepost.sandbox import environment
from tests.support.context import open_context
from tests.support.sites import running_site


@pytest.fixture(scope="module")
def site():
    with running_site() as site:
        yield site


@pytest.fixture(scope="module")
def barred():
    with running_site() as site:
        yield site
        assert site.asked == []


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key.pem", "certificate.pem"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    options = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with running_site(tls) as site:
        site.certificate = str(certificate)
        yield site


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory, site, secure):
    sandbox = {"allow_hosts": [site.host, secure.host]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MILEPOST_HOME", str(tmp_path_factory.mktemp("home")))
        async with open_context(tmp_path_factory.mktemp("web"), sandbox=sandbox, approve="never") as context:
            environment.ensure(print)  # Installing needs the machine's own certificates.
            with pytest.MonkeyPatch.context() as trust:
                trust.setenv("SSL_CERT_FILE", secure.certificate)
                await context.sandbox.start()
            yield context


@pytest.fixture
def web(shared, monkeypatch):
    """The shared context. `web.configure(...)` sets [web] for one test."""

    def configure(approve="never", **values):
        section = type(shared.settings.web)(**values)
        monkeypatch.setattr(
            shared, "settings", shared.settings.model_copy(update={"web": section, "approve": approve})
        )

    shared.configure = configure
    return shared
