import socket

import pytest

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox.policy import Policy
from milepost.sandbox.proxy import Proxy


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Sends bytes to a proxy for which `inner.example` is the loopback and no other name exists."""
    real, asked = socket.getaddrinfo, []

    def look_up(host, *arguments, **options):
        asked.append(host)
        if host not in ("inner.example", "127.0.0.1"):
            raise socket.gaierror
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    (folder := tmp_path / ("long" * 40)).mkdir()
    monkeypatch.chdir(folder)

    def ask(request, **settings):
        proxy = Proxy(folder / "socket", Policy.of(SandboxSettings(**{"network": "public"} | settings)))
        with socket.socket(socket.AF_UNIX) as client:
            client.connect("socket")
            client.sendall(request.encode())
            answer = client.makefile().read()
        proxy.close()
        (folder / "socket").unlink()
        return answer

    ask.looked_up = asked
    return ask


def test_a_name_is_judged_by_its_address(ask, server):
    request = f"GET http://inner.example:{server.server_port}/ HTTP/1.1\r\n\r\n"
    assert ask(request).startswith("HTTP/1.1 403")
    assert server.seen == []
    assert ask(request, allow_hosts=["*.example"]).endswith("from the host")
    assert ask.looked_up.count("inner.example") == 2, "a second look-up could answer differently"


def test_with_the_network_off_no_name_is_even_looked_up(ask):
    assert "network is off" in ask("CONNECT data.example:443 HTTP/1.1\r\n\r\n", network="none")
    assert ask.looked_up == []


def test_nonsense_and_unknown_names_get_an_answer(ask):
    assert ask("hello\r\n\r\n").startswith("HTTP/1.1 400")
    assert "gone.example is unknown" in ask("GET http://gone.example/ HTTP/1.1\r\n\r\n")


def test_the_hosts_own_proxy_is_used_with_its_login_but_lifts_no_rule(ask, server, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:pw@127.0.0.1:{server.server_port}")
    assert ask("GET http://far.example/x HTTP/1.1\r\n\r\n").endswith("from the host")
    assert ask("CONNECT far.example:443 HTTP/1.1\r\n\r\nGET /y HTTP/1.0\r\n\r\n").endswith("from the host")
    assert ask(f"CONNECT inner.example:{server.server_port} HTTP/1.1\r\n\r\n").startswith("HTTP/1.1 403")
    assert [(line, headers.get("Proxy-Authorization")) for line, headers in server.seen] == [
        ("GET http://far.example:80/x HTTP/1.1", "Basic bWU6cHc="),
        ("CONNECT far.example:443 HTTP/1.1", "Basic bWU6cHc="),
        ("GET /y HTTP/1.0", None),
    ]
