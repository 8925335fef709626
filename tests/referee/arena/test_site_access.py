"""Where a browser may sign in, and how long it stays signed in."""

import asyncio
from types import SimpleNamespace

import pytest
from starlette.responses import Response

from upcard_referee.arena import accounts, invitations
from upcard_referee.arena.errors import WrongTokenError
from upcard_referee.arena.folder import open_folder
from upcard_referee.arena.site import SiteConfig, for_own_page_only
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
        return SiteConfig.given(tmp_path, None, None, text).proxy

    assert proxy(" HTTPS://Arena.Example:443/gin") == "https://arena.example/gin/"
    assert proxy("https://[::1]:8443") == "https://[::1]:8443/"
    for text in "http://arena.example", "arena.example", "https://a:b", "https://":
        with pytest.raises(InputError, match="--web-proxy takes"):
            proxy(text)


def test_sessions_expire_and_one_entrant_cannot_pile_them_up(tmp_path, monkeypatch):
    (ann, _), (ben, _) = invitations.invite(tmp_path, ["ann", "ben"], None, print)

    def sign_in(entrant):
        return asyncio.run(known.sign_in(entrant.token_hash))

    def entrant_of(session):
        return asyncio.run(known.in_session(*session, "may_upload", False))[0]

    with open_folder(tmp_path) as folder:
        known = accounts.Accounts(SimpleNamespace(ladder=SimpleNamespace(folder=folder)), None)
        other = sign_in(ben)
        oldest, *rest = (sign_in(ann) for _ in range(accounts.SESSIONS_PER_ENTRANT + 1))
        assert [entrant_of(rest[0]), entrant_of(other)] == [ann.id, ben.id]
        monkeypatch.setattr(accounts, "SESSION_SECONDS", 0)
        for session in oldest, (other[0], ""), sign_in(ann):
            with pytest.raises(WrongTokenError):
                entrant_of(session)
