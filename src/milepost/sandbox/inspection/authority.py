"""The proxy's certificate authority, and how the programs in a sandbox come to trust it."""

from __future__ import annotations

import base64
import hashlib
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from milepost.config import paths
from milepost.disk import private_folder, write_whole
from milepost.sandbox.backend import OWN, Launch
from milepost.sandbox.base import Mount, SandboxSpec
from milepost.sandbox.environment import build_once
from milepost.sandbox.variables import CERTIFICATE_FILES, SYSTEM_BUNDLE, certificate_bundle

if TYPE_CHECKING:
    import ssl

    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

_NAME = "Milepost sandbox proxy"
_INSIDE = f"{OWN}/trusted.pem"


class Authority:
    """It is kept on disk, so that a run which makes no request never loads the library."""

    def __init__(self) -> None:
        self._folder = paths.cache() / "sandbox" / "proxy" / "authority"
        if not self._folder.is_dir():
            private_folder(self._folder.parent)
            build_once(self._folder, _found)

    @property
    def certificate(self) -> str:
        return (self._folder / "certificate.pem").read_text()

    @property
    def fingerprint(self) -> str:
        """Of the key, as Chromium wants it."""
        return (self._folder / "fingerprint").read_text()

    def posing_as(self, host: str) -> ssl.SSLContext:
        return _server_context(self._folder, host, datetime.now(UTC).toordinal())


def _found(folder: Path) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
    )

    key = ec.generate_private_key(ec.SECP256R1())
    signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    certificate = (
        _draft(_NAME, key, days=36500)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "key.pem").touch(0o600)
    (folder / "key.pem").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    public = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    (folder / "fingerprint").write_bytes(base64.b64encode(hashlib.sha256(public).digest()))


@lru_cache(256)
def _server_context(folder: Path, host: str, day: int) -> ssl.SSLContext:
    """`day` lets a long-lived process renew what it has cached."""
    import ssl

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
    from cryptography.x509.oid import ExtendedKeyUsageOID

    key = load_pem_private_key((folder / "key.pem").read_bytes(), None)
    assert isinstance(key, EllipticCurvePrivateKey)
    name: x509.GeneralName = x509.DNSName(host)
    with suppress(ValueError):
        name = x509.IPAddress(ip_address(host))
    certificate = (
        _draft(host[-64:], key, days=30)
        .add_extension(x509.SubjectAlternativeName([name]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    with tempfile.NamedTemporaryFile() as file:
        file.write(certificate.public_bytes(Encoding.PEM))
        file.flush()
        context.load_cert_chain(file.name, folder / "key.pem")
    return context


def _draft(subject: str, key: EllipticCurvePrivateKey, days: int) -> x509.CertificateBuilder:
    from cryptography import x509

    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer_name=x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, _NAME)]),
        subject_name=x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)]),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=2),
        not_valid_after=now + timedelta(days=days),
    )


class Trust:
    def __init__(self, spec: SandboxSpec) -> None:
        self._authority, self.others = Authority(), certificate_bundle()
        bundle = spec.state / "trusted.pem"
        write_whole(bundle, (self.others + self._authority.certificate).encode())
        # Some programs, such as wget, read only the system's file.
        self.mounts = Mount(bundle, _INSIDE), Mount(bundle, str(SYSTEM_BUNDLE))

    def added_to(self, launch: Launch) -> Launch:
        bundle = launch.aliases.get(_INSIDE, _INSIDE)
        variables = dict.fromkeys((*CERTIFICATE_FILES, "CARGO_HTTP_CAINFO"), bundle)
        variables["MILEPOST_PROXY_KEY"] = self._authority.fingerprint
        return replace(launch, environment=launch.environment | variables)
