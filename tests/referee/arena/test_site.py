"""An entrant's own page, in a browser and over plain requests, against one real arena."""

import http.client
import json
import re
import ssl
import time
from contextlib import closing
from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.arenas import SIMPLE, Arena, choose, sign_in
from tests.support.commands import wait_until
from tests.support.runs import require_sandbox
from tests.support.submissions import zipped
from tests.support.viewer import MARKUP
from upcard_referee.arena import admin, invitations
from upcard_referee.errors import UpcardError

pytestmark = pytest.mark.slow

TELLTALE = """import upcard.bots
GAMES = []
class Telltale(upcard.bots.Simple):  # {name}-CODE
    "It passes the upload check of four games, and fails in every later game of a process."
    def on_game_start(self, start):
        GAMES.append(self)
        self.discards = 0
    def draw(self, view):
        self.note("{name}-NOTE {markup}")
        return super().draw(view)
    def discard(self, view):
        self.discards += 1
        if self in GAMES[4:] and self.discards == {fails_at}:
            raise ValueError("{name}-TRACEBACK")
        return super().discard(view)
"""


@pytest.fixture(scope="module")
def running_arena(tmp_path_factory):
    require_sandbox()
    arena = Arena(tmp_path_factory.mktemp("site"), "watcher")
    flags = "--games=6", "--set=target=1", "--house=simple", "--upload-limit=1", "--rank-by=wins"
    with arena.serving(*flags, "--web-tls=127.0.0.1:0"):
        yield arena


@pytest.fixture
def arena(running_arena):
    """Each test brings its own entrants."""
    yield running_arena
    admin.set_deadline(running_arena.folder, "none")
    admin.remove(
        running_arena.folder,
        [each["name"] for each in admin.overview(running_arena.folder)["entrants"][1:]],
    )


def sign_in_as(page, arena, name):
    """Use plain HTTP, as loopback may. Pages load slowly under a certificate that nobody trusts."""
    sign_in(page, f"http://{arena.web}/account/", arena.tokens[name])


def later(page):
    """Skip the wait until the page next asks for its state."""
    page.clock.fast_forward(5000)


class Visitor:
    """Makes the requests that the page makes."""

    def __init__(self, url, token=None):
        self.url, self.cookie = urlsplit(url), ""
        self.own_page = {"Origin": f"{self.url.scheme}://{self.url.netloc}", "X-Upcard-Page": "1"}
        if token:
            assert self.request("POST", "api/session", token)[0] == 200

    def request(self, method, route, body=None, headers=None):
        trusting = ssl._create_unverified_context()
        secure = self.url.scheme == "https"
        link = (
            http.client.HTTPSConnection(self.url.netloc, context=trusting)
            if secure
            else http.client.HTTPConnection(self.url.netloc)
        )
        with closing(link):
            sent = {"Cookie": self.cookie, **self.own_page, **(headers or {})}
            link.request(method, f"/account/{route}", body, {k: v for k, v in sent.items() if v})
            response = link.getresponse()
            self.headers = response.headers
            if cookies := response.headers.get_all("set-cookie"):
                self.cookie = "; ".join(each.partition(";")[0] for each in cookies)
            return response.status, response.read().decode()

    def upload(self, files, route="submit"):
        listed = quote(json.dumps([[name, len(data)] for name, data in files.items()]))
        body = b"".join(files.values())
        return self.request("POST", f"api/{route}", body, {"X-Upcard-Files": listed})

    def finished(self, kind):
        def job():
            found = json.loads(self.request("GET", "api/state")[1])["jobs"][kind]
            return found["state"] != "running" and found

        return wait_until(job)


def telltale(name, fails_at):
    return TELLTALE.format(name=name, markup=MARKUP, fails_at=fails_at)


def test_an_entrant_signs_in_over_tls_submits_and_restores_a_version_by_its_name(arena, page):
    arena.invite("Ann Lee")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    sign_in(page, arena.account, "wrong", from_the_standings=True)
    expect(page.get_by_role("alert")).to_contain_text("The token is wrong")
    page.get_by_label("Paste the token").fill(f" {arena.tokens['Ann Lee']} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Ann Lee")).to_be_visible()
    assert page.url.startswith("https://")

    result = page.locator("#submission")
    choose(page, "#submit-file", "my bot.py", f"raise KeyError({MARKUP!r})")
    expect(result).to_contain_text('File "my bot.py", line 1')
    expect(result).to_contain_text(MARKUP)
    for version, name in enumerate(["first try.zip", "homework.zip"], 1):
        files = {
            "hw/gin.py": f"import part\n{SIMPLE}class Gin(Simple): pass",
            "hw/part.py": f"# {name}",
        }
        choose(page, "#submit-file", name, zipped(files))
        expect(result).to_contain_text(f"Accepted as version {version}")
    page.get_by_role("button", name="Restore version 1").click()
    expect(result).to_contain_text("Accepted as version 3")
    expect(page.locator("td.version")).to_contain_text(
        ["first try.zip", "homework.zip", "first try.zip"]
    )
    expect(page.get_by_text("same code as version 1")).to_be_visible()
    assert not [url for url in urls if arena.tokens["Ann Lee"][:32] in url]
    assert arena.tokens["Ann Lee"][:32] not in arena.run.stdout + arena.run.stderr


def test_a_bot_without_its_helper_is_told_to_add_it(arena, page):
    arena.invite("al")
    sign_in_as(page, arena, "al")
    choose(page, "#submit-file", "needy.py", f"import helper\n{SIMPLE}")
    expect(page.locator("#submission")).to_contain_text(re.compile("[Aa]dd helper.py"))
    expect(page.locator("main")).not_to_contain_text("grpcio")
    page.get_by_text("Which packages").click()
    expect(page.locator(".packages")).to_contain_text("grpcio")


def test_a_refusal_gives_way_to_an_extension_and_to_a_teammates_upload(arena, page):
    arena.invite("team")
    sign_in_as(page, arena, "team")
    expect(page.get_by_role("heading", name="team")).to_be_visible()
    page.clock.pause_at(time.time() + 3600)  # The page must not hear of the deadline first.
    result = page.locator("#submission")
    admin.set_deadline(arena.folder, "2020-01-15 23:59 Asia/Tokyo")
    page.locator("#submit-file").evaluate("input => input.disabled = false")
    choose(page, "#submit-file", "bot.py", SIMPLE)
    expect(result).to_contain_text("the deadline was 2020-01-15")
    page.clock.resume()
    admin.extend(arena.folder, "team", "2999-01-01 00:00")
    later(page)
    expect(result).to_be_empty()

    too_large, broken = bytes(2**20 + 1), "def (:"
    for version, (code, words) in enumerate(
        [(too_large, "over the limit"), (broken, "Rejected")], 1
    ):
        with page.expect_response("**/api/state"):
            choose(page, "#submit-file", "bot.py", code)
            expect(result).to_contain_text(words)
        arena.accept("team")
        later(page)
        expect(result).to_contain_text(f"Accepted as version {version}")


def test_the_page_says_what_the_organizer_did(arena, page):
    arena.invite("bo")
    arena.accept("bo")
    sign_in_as(page, arena, "bo")
    expect(page.locator("#submission")).to_contain_text("Accepted as version 1")
    admin.withdraw(arena.folder, ["bo"])
    later(page)
    expect(page.locator("main")).to_contain_text("The organizer has withdrawn version 1")
    expect(page.locator("main")).not_to_contain_text("Accepted")
    admin.revoke(arena.folder, ["bo"])
    later(page)
    expect(page.get_by_role("alert")).to_contain_text("The organizer has revoked your token")
    invitations.reissue(arena.folder, ["bo"])
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("The organizer has replaced your token")


def test_signing_out_with_no_connection_clears_the_page_and_ends_the_session(arena, page):
    arena.invite("Cy Private")
    sign_in_as(page, arena, "Cy Private")
    expect(page.get_by_role("heading", name="Cy Private")).to_be_visible()
    page.context.set_offline(True)
    with page.expect_event("requestfailed", lambda request: request.method == "DELETE"):
        page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Paste the token")).to_be_visible()
    assert "Cy Private" not in page.content()
    page.context.set_offline(False)
    page.reload()
    expect(page.get_by_label("Paste the token")).to_be_visible()


def test_after_an_alias_no_page_has_the_real_name_and_none_has_anothers_output(arena, page):
    arena.invite("Ben Roy", "di", "ed")
    arena.accept("Ben Roy", telltale("ben", fails_at=2))
    arena.accept("di", telltale("di", fails_at=1))  # Where both would fail, she is first.
    arena.wait_until_complete()
    sign_in_as(page, arena, "di")
    page.locator("summary", has_text="Ben Roy").filter(has_text="error").first.click()
    page.locator("summary", has_text="note").first.click()
    expect(page.locator("details[open]").first).to_contain_text("ValueError: di-TRACEBACK")
    expect(page.locator("details[open]").last).to_contain_text(f"di-NOTE {MARKUP}")
    page.get_by_label("Opponent").select_option(label="Ben Roy")
    choose(page, "#practice-file", "idea.py", SIMPLE)
    expect(page.locator("#practice")).to_contain_text("against Ben Roy: won")
    expect(page.locator("#practice")).to_contain_text("Your opponent forfeited")
    bots_page = page.context.new_page()
    bots_page.goto(f"http://{arena.web}/#/bots/Ben%20Roy")
    expect(bots_page.get_by_role("heading", name="Ben Roy")).to_be_visible()

    admin.set_alias(arena.folder, "Ben Roy", "Red Fox")
    expect(bots_page.get_by_role("heading", name="Red Fox")).to_be_visible()
    assert bots_page.url.endswith("#/bots/Red%20Fox") and "Ben Roy" not in bots_page.content()
    expect(bots_page.locator("#status")).to_have_text("Live")
    bots_page.close()
    later(page)
    expect(page.locator("#practice")).to_contain_text("against Red Fox: won")
    expect(page.locator("details[open]").first).to_contain_text("against Red Fox")
    assert "Ben Roy" not in page.content()

    page.get_by_role("link", name="Replay these games").click()
    expect(page.get_by_role("heading", name="24 games")).to_be_visible()
    games = [f"games/{n}{end}" for n in (1, 9) for end in ("", "/log")]
    routes = [f"api/{each}" for each in ("summary", "games", *games)]
    own = [f"../api/{each}" for each in ("state", "versions/1")]
    for route in *routes, *own, "../../api/summary", "../../api/games":
        ok, text = page.evaluate("url => fetch(url).then(async r => [r.ok, await r.text()])", route)
        assert ok and "ben-" not in text and "Ben Roy" not in text, route

    other = Visitor(arena.account, arena.tokens["ed"])
    for route in "api/versions/1", "practice/api/summary":
        assert other.request("GET", route)[0] == 404
    assert other.request("POST", "api/versions/1/restore")[0] == 404


def test_a_session_needs_its_cookie_and_changes_need_our_own_page(arena):
    arena.invite("di")
    visitor = Visitor(arena.account, arena.tokens["di"])
    flags = set(visitor.headers["set-cookie"].lower().split("; "))
    assert {"httponly", "secure", "samesite=strict", "path=/account/"} <= flags
    assert visitor.headers["cache-control"] == "no-store"
    assert arena.tokens["di"][:32] not in visitor.cookie
    for forged in {"Origin": "https://evil.example"}, {"Origin": ""}, {"X-Upcard-Page": ""}:
        for route in "session", "submit", "practice", "versions/1/restore":
            assert visitor.request("POST", f"api/{route}", arena.tokens["di"], forged)[0] == 403
    for route in "api/state", "api/versions/1", "practice/api/summary":
        assert Visitor(arena.account).request("GET", route)[0] == 401

    cookie = visitor.cookie
    visitor.request("DELETE", "api/session")
    assert visitor.request("GET", "api/state", headers={"Cookie": cookie})[0] == 401
    visitor = Visitor(arena.account, arena.tokens["di"])
    ((_, arena.tokens["di"]),) = invitations.reissue(arena.folder, ["di"])
    assert visitor.request("GET", "api/state")[0] == 403


def test_bad_uploads_are_refused_with_the_cause_and_leave_nothing(arena):
    arena.invite("di")
    visitor = Visitor(arena.account, arena.tokens["di"])
    for files, words in [
        ({"../bot.py": b""}, "does not stay inside"),
        ({"bot.py": b"", "weights": bytes(2**20 + 1)}, "Its largest file is weights"),
        ({}, "names no files"),
    ]:
        assert words in visitor.upload(files)[1]
    short = {"X-Upcard-Files": quote('[["bot.py", 10]]')}
    assert "cut short" in visitor.request("POST", "api/submit", b"abc", short)[1]
    for files, words in [
        ({"bot.zip": b"not a zip"}, "bot.zip"),
        ({"bot.zip": zipped({"bot.py": "", "zeros": bytes(5 * 2**20)})}, "4 MiB"),
        ({"essay.pdf": b"%PDF"}, "only essay.pdf"),
        ({"bot.toml": b'script = "../../versions/2/mybot.py"'}, "bot.toml"),
    ]:
        assert visitor.upload(files)[0] == 200
        reason = visitor.finished("submission")["reason"]
        assert words in reason and arena.folder.name not in reason
    scratch = arena.folder / "scratch"
    wait_until(lambda: not [path for path in scratch.glob("tmp*/*") if path.suffix != ".db"])


def test_the_deadline_stops_the_site_and_submit_alike_but_not_practice(arena):
    arena.invite("cy")
    visitor, files = Visitor(arena.account, arena.tokens["cy"]), {"bot.py": SIMPLE.encode()}
    admin.set_deadline(arena.folder, "2020-01-15 23:59 Asia/Tokyo")
    assert "the deadline was 2020-01-15 23:59 Asia/Tokyo" in visitor.upload(files)[1]
    for call in lambda: arena.submit("cy"), lambda: arena.client("cy").enter("code"):
        with pytest.raises(UpcardError, match="the deadline was"):
            call()
    visitor.upload(files, "practice?opponent=house:random")
    assert visitor.finished("practice")["wins"] > 12
    admin.extend(arena.folder, "cy", "2999-01-01 00:00")
    visitor.upload(files)
    assert visitor.finished("submission")["state"] == "accepted"
