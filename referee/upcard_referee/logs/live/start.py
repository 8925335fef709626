"""Choose what to watch, and whether in this terminal or in a browser."""

import ipaddress
from pathlib import Path

from upcard_referee.errors import InputError
from upcard_referee.logs.live.feeds import file_feed, is_url, site_feed
from upcard_referee.logs.live.watch import watch


def start_watching(source: str, *, web: bool, listen: str | None, private: bool) -> None:
    if not web and (listen or private):
        raise InputError("--listen and --private are for the viewer. Add --web, or leave them out.")
    if not web:
        watch(site_feed(source) if is_url(source) else file_feed(Path(source)))
    elif is_url(source):
        raise InputError(f"--web serves a FILE. To watch {source} in a browser, just open it.")
    else:
        from upcard_referee.viewer.server import serve

        serve(Path(source), listen, private or listen is None or _is_loopback(listen))


def _is_loopback(address: str) -> bool:
    host = address.strip().rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("", "localhost")
