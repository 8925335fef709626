"""Where a browser may sign in, and how long it stays signed in."""

import asyncio

import pytest
from starlette.responses import Response

from upcard_referee.arena.site import access as sessions
from upcard_referee.arena.site.access import for_own_page_only
from upcard_referee.arena.site.server import SiteConfig
from upcard_referee.errors import InputError


@pytest.mark.parametrize(
    ("scheme", "host", "origin", "proxy", "status"),
    [
        ("http", "localhost:8000", "http://localhost:8000", None, 200),
        ("http", "localhost:8000", "http://localhost:9000", None, 403),
        ("http", "10.0.0.1:8000", "http://10.0.0.1:8000", None, 403),
        ("https", "10.0.0.1:8443", "https://10.0.0.1:8443", None, 200),
        ("https", "10.0.0.1:8443", "http://10.0.0.1:8443", None, 403),
        ("http", "localhost", "https://a.example", None, 403),
        ("http", "localhost", "https://a.example", "https://a.example/gin/", 200),
        ("http", "a.example", "http://a.example", "https://a.example/gin/", 403),
    ],
)
def test_a_change_must_come_from_our_page_at_a_secure_origin(scheme, host, origin, proxy, status):
    headers = [(b"host", host.encode()), (b"origin", origin.encode()), (b"x-upcard-page", b"1")]
    scope, sent = {"type": "http", "method": "POST", "scheme": scheme, "headers": headers}, []

    async def send(message):
        sent.append(message)

    asyncio.run(for_own_page_only(Response(), proxy)(scope, None, send))
    assert sent[0]["status"] == status


def test_a_proxys_address_is_read_as_a_browser_writes_it(tmp_path):
    def proxy(text):
        return SiteConfig.given(tmp_path, {"web_proxy": text}).proxy

    assert proxy(" HTTPS://Arena.Example:443/gin") == "https://arena.example/gin/"
    assert proxy("https://[::1]:8443") == "https://[::1]:8443/"
    for text in "http://arena.example", "arena.example", "https://a:b", "https://":
        with pytest.raises(InputError, match="--web-proxy takes"):
            proxy(text)


def test_sessions_expire_and_one_token_cannot_pile_them_up(monkeypatch):
    known = sessions.Sessions()
    other = known.begin("other")
    oldest, *rest = (known.begin("hash") for _ in range(sessions.SESSIONS_PER_TOKEN + 1))
    assert [known.token_hash(each) for each in (oldest, rest[0], other)] == [None, "hash", "other"]
    monkeypatch.setattr(sessions, "SESSION_SECONDS", 0)
    assert known.token_hash(known.begin("hash")) is None
