"""Where the site is served, and at which address entrants may sign in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from upcard_referee.errors import InputError
from upcard_referee.net.address import Address
from upcard_referee.net.identity import Identity


@dataclass(frozen=True)
class SiteConfig:
    folder: Path
    http: str | None = None
    """The HOST:PORT for plain HTTP, or None for a free port on loopback."""
    https: str | None = None
    """The HOST:PORT for HTTPS, if any."""
    proxy: str | None = None
    """The site's URL at a reverse proxy that does the TLS. It ends with a slash."""
    identity: Identity | None = None
    """The certificate and key for `https`."""

    @staticmethod
    def given(folder: Path, flags: Mapping[str, Any]) -> SiteConfig:
        """Check the flags of `serve`."""
        for key in "web", "web_tls":
            if key in flags:
                Address.parse(flags[key], f"--{key.replace('_', '-')}")
        if "web_tls" in flags and "web_proxy" in flags:
            raise InputError("Choose --web-tls or --web-proxy, not both.")
        proxy = _checked_url(flags["web_proxy"]) if "web_proxy" in flags else None
        return SiteConfig(folder, flags.get("web"), flags.get("web_tls"), proxy)


def _checked_url(text: str) -> str:
    """Return the URL with its origin written as a browser writes it."""
    try:
        parts = urlsplit(text.strip())
        host = (parts.hostname or "").encode("idna").decode()
        address = str(Address(host, parts.port or 443)).removesuffix(":443")
    except ValueError:
        host = ""
    if not host or parts.scheme != "https" or parts.query or parts.fragment:
        raise InputError(
            "--web-proxy takes the site's https:// address at your reverse proxy, "
            f"as in https://arena.example.edu/, not {text[:80]!r}."
        )
    return f"https://{address}{parts.path.rstrip('/')}/"
