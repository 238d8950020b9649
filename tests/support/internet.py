"""A loopback stand-in for the internet: the host's upstream proxy, behind which are sites named `*.example.com`.

No name is looked up and nothing leaves the machine.
"""

import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.sites import _Handler, running_site


class _Gateway(_Handler):
    protocol_version = "HTTP/1.0"

    def do_CONNECT(self):
        self.server.dialled.append(self.path.rpartition(":")[0])
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            _Gateway(inner, self.client_address, self.server)

    def do_GET(self):
        """Routes and the record go by `/HOST/PATH`."""
        parts, host = urlsplit(self.path), self.headers["Host"]
        self.server.dialled.append(host)
        self.server.received.append(f"{self.requestline}\n{self.headers}")
        self.path = f"/{host}{parts.path}?{parts.query}"
        super().do_GET()

    do_POST = do_HEAD = do_GET


@contextmanager
def stand_in_internet(folder, monkeypatch):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example"
    options = ["-addext", "subjectAltName=DNS:*.example.com", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    real = socket.getaddrinfo

    def look_up(host, *arguments, **options):
        if host in ("127.0.0.1", "localhost", b"127.0.0.1"):
            return real(host, *arguments, **options)
        site.looked_up.append(host)
        raise socket.gaierror

    with running_site() as site:
        site.RequestHandlerClass = _Gateway
        site.dialled, site.received, site.looked_up = [], [], []
        site.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        site.tls.load_cert_chain(certificate, key)
        site.everything = lambda: repr([site.dialled, site.looked_up, site.received, site.asked])
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        for name, value in {"http": site.url, "https": site.url, "no": "127.0.0.1,localhost"}.items():
            monkeypatch.setenv(f"{name}_proxy", value)
            monkeypatch.setenv(f"{name.upper()}_PROXY", value)
        yield site
