"""Parse and check the HOST:PORT values of --listen and --server."""

from __future__ import annotations

import errno
import ipaddress
import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from upcard_referee.errors import InputError

_ADDRESS = re.compile(
    r"(?:\[(?P<v6>[0-9a-fA-F:.]+(?:%\w+)?)\]|(?P<host>[\w.-]{1,253})?):([0-9]{1,5})"
)


class Address(NamedTuple):
    host: str
    port: int

    @staticmethod
    def parse(text: str, flag: str) -> Address:
        """Parse the value of `flag`. A missing host means loopback. Raises InputError."""
        match = _ADDRESS.fullmatch(text.strip())
        if not match or int(match[3]) >= 2**16:
            hint = " That is a URL: give the referee's port, not the site." if "://" in text else ""
            raise InputError(
                f"{flag} takes HOST:PORT, as in 127.0.0.1:7700 or [::1]:7700, "
                f"not {text[:80]!r}.{hint}"
            )
        return Address(match["v6"] or match["host"] or "127.0.0.1", int(match[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_wildcard(self) -> bool:
        """Whether the host means every address of its machine, as 0.0.0.0 does."""
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_unspecified
        return False

    def check_free(self) -> None:
        """Raise InputError, with the cause, if we cannot listen on this address.

        gRPC reports no cause, and it succeeds if it can bind just one of a name's addresses.
        """
        try:
            found = socket.getaddrinfo(*self, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            found = []
        causes = []
        for family, *_, socket_address in found:
            try:
                socket.create_server(socket_address, family=family).close()
            except OSError as error:
                causes.append(error.errno)
        if errno.EADDRINUSE in causes:
            cause = "the port is in use. Choose another, or stop the program that has it"
        elif errno.EACCES in causes:
            cause = "that port is not allowed. Choose one above 1023"
        elif len(causes) == len(found):
            cause = "it is no address of this machine. Try 127.0.0.1, or 0.0.0.0 for all of them"
        else:
            return
        raise InputError(f"Cannot listen on {self}: {cause}.")

    def dialable(self) -> Address:
        """Return an address that a client can dial, which a wildcard is not."""
        return self._replace(host=_own_host()) if self.is_wildcard else self


def _own_host() -> str:
    """Return the IP address that other machines on the network are likeliest to reach.

    We do not use the host's name, because a laptop's name seldom resolves.
    """
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    hosts = {
        name: each.address
        for name, addresses in psutil.net_if_addrs().items()
        for each in reversed(addresses)
        if name in running
        and each.family == socket.AF_INET
        and not each.address.startswith(("127.", "169.254."))
    }
    with suppress(OSError):
        for route in Path("/proc/net/route").read_text().splitlines():
            name, destination, *_ = route.split()
            if destination == "00000000" and name in hosts:
                return hosts[name]
    return next(iter(hosts.values()), "127.0.0.1")


@dataclass(frozen=True)
class Listen:
    """The organizer's options for the public port."""

    address: str
    plaintext: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __post_init__(self) -> None:
        Address.parse(self.address, "--listen")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InputError("--tls-cert and --tls-key go together. Give both, or neither.")
        if self.plaintext and self.tls_cert:
            raise InputError("Choose --plaintext or --tls-cert, not both.")
