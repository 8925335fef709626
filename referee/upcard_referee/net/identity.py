"""Certificates: the one that a referee makes for itself, and the organizer's."""

from __future__ import annotations

import secrets
import ssl
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from upcard.client.dialing import PINNED_NAME, pin_of
from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.text import read_text


@dataclass(frozen=True)
class Identity:
    """A certificate and its private key, both in PEM form."""

    certificate: str
    key: str = field(repr=False)

    @staticmethod
    def make() -> Identity:
        from cryptography import x509
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives import serialization as pem
        from cryptography.hazmat.primitives.asymmetric import ec

        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, PINNED_NAME)])
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
            # Tokens pin it, so it is valid at any time, even on a client with a wrong clock.
            .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
            .not_valid_after(datetime(9999, 12, 31, tzinfo=UTC))
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(PINNED_NAME)]), critical=False)
            .sign(key, hashes.SHA256())
        )
        private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
        return Identity(certificate.public_bytes(pem.Encoding.PEM).decode(), private.decode())

    @staticmethod
    def read(certificate: Path, key: Path) -> Identity:
        identity = Identity(*(read_text(path, limits.MIB) for path in (certificate, key)))
        identity.check(certificate, key)
        return identity

    def check(self, certificate: Path | str, key: Path | str) -> None:
        """Raise InputError, with these names. gRPC would report a port that it cannot bind."""
        from cryptography import x509
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            leaf = x509.load_pem_x509_certificate(self.certificate.encode())
        except ValueError:
            raise InputError(
                f"{certificate} is not a PEM certificate.", hint="Check --tls-cert."
            ) from None
        try:
            private = load_pem_private_key(self.key.encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise InputError(
                f"{key} is not a PEM private key without a password.", hint="Check --tls-key."
            ) from None
        if private.public_key() != leaf.public_key():
            raise InputError(
                f"{key} is not the key of {certificate}.", hint="Give the two that match."
            )
        if leaf.not_valid_after_utc < datetime.now(UTC):
            raise InputError(
                f"{certificate} expired on {leaf.not_valid_after_utc:%Y-%m-%d}. "
                "Renew it, or leave out --tls-cert and --tls-key."
            )


def new_token(pinned: Identity | None) -> str:
    """Return a token of hex digits and a dot, so it never looks like a flag or needs quotes."""
    secret = secrets.token_hex(16)
    return f"{secret}.{pin_of(ssl.PEM_cert_to_DER_cert(pinned.certificate))}" if pinned else secret
