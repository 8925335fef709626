"""Middleware that decides which requests may reach an entrant's own pages.

Who is signed in. Sessions are kept in memory, so a restart signs everyone out.
"""

import secrets
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upcard_referee.web.app import is_local

OWN_PAGE_HEADER = "x-upcard-page"
"""Our page sends this with every change. Another site's page cannot, as we allow no CORS."""


def for_own_page_only(app: ASGIApp, proxy: str | None) -> ASGIApp:
    """Refuse changes that another site's page asks for, and keep answers out of caches."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        headers = Headers(scope=scope)
        own_page = headers.get("origin") in _origins(scope, proxy) and OWN_PAGE_HEADER in headers
        if scope["method"] in ("GET", "HEAD") or own_page:
            await app(scope, receive, send_uncached)
        else:
            text = (
                "That request did not come from the arena's own page. "
                "An arena behind a proxy needs --web-proxy with its public address."
            )
            await JSONResponse({"error": text}, 403)(scope, receive, send)

    return guarded


def _origins(scope: Scope, proxy: str | None) -> list[str]:
    """Return the origins at which our page has a secure connection."""
    if proxy:
        return [f"https://{urlsplit(proxy).netloc}"]
    host = Headers(scope=scope).get("host", "")
    return [f"{scope['scheme']}://{host}"] if scope["scheme"] == "https" or is_local(host) else []


SESSION_SECONDS = 12 * 3600
SESSIONS_PER_TOKEN = 10


class _Session(NamedTuple):
    token_hash: str
    expires_at: float


class Sessions:
    """A session stands for a token's hash, which the arena checks again at every request."""

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}

    def begin(self, token_hash: str) -> str:
        """Return a new session's secret. The token's oldest session ends if it has too many."""
        same = [key for key, each in self._sessions.items() if each.token_hash == token_hash]
        for key in same[: 1 - SESSIONS_PER_TOKEN]:
            self.end(key)
        secret = secrets.token_urlsafe(32)
        self._sessions[secret] = _Session(token_hash, time.time() + SESSION_SECONDS)
        return secret

    def token_hash(self, secret: str) -> str | None:
        session = self._sessions.get(secret)
        return session.token_hash if session and time.time() < session.expires_at else None

    def end(self, secret: str) -> None:
        self._sessions.pop(secret, None)
