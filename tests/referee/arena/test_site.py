"""An entrant's own page, in a browser and over plain HTTP, against one real arena."""

import http.client
import json
import ssl
from contextlib import closing
from urllib.parse import quote, urlsplit

import pytest

from tests.support.arenas import SIMPLE, Arena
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
    def discard(self, view):
        self.note("{name}-NOTE {markup}")
        if self in GAMES[4:]:
            raise ValueError("{name}-TRACEBACK")
        return super().discard(view)
"""


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    require_sandbox()
    arena = Arena(tmp_path_factory.mktemp("site"), "watcher", "Ann Lee", "Ben Roy", "cy", "di")
    admin.set_alias(arena.folder, "Ben Roy", "Red Fox")
    flags = "--games=6", "--deals=fresh", "--set=target=1", "--house=simple", "--upload-limit=1"
    with arena.serving(*flags, "--web-tls=127.0.0.1:0"):
        yield arena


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
            self.cookie = response.headers.get("set-cookie", self.cookie).partition(";")[0]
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


def telltale(name):
    return TELLTALE.format(name=name, markup=MARKUP)


def test_an_entrant_submits_restores_and_practises_and_sees_nothing_of_another(arena, page):
    from playwright.sync_api import expect

    def choose(field, name, content):
        content = content if isinstance(content, bytes) else content.encode()
        page.set_input_files(field, {"name": name, "mimeType": "", "buffer": content})

    arena.accept("Ben Roy", telltale("ben"))
    urls, responses = [], []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"http://{arena.web}/")
    page.get_by_role("link", name="Your bot").click()
    page.get_by_label("Paste the token").fill("wrong")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("The token is wrong")
    page.get_by_label("Paste the token").fill(f" {arena.tokens['Ann Lee']} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Ann Lee")).to_be_visible()

    result = page.locator("#submission")
    choose("#submit-file", "my bot.py", f"raise KeyError({MARKUP!r})")
    expect(result).to_contain_text('File "my bot.py", line 1')
    expect(result).to_contain_text(MARKUP)
    choose("#submit-file", "needy.py", "import no_such_package")
    expect(result).to_contain_text("This arena has Python's own modules, and:")
    expect(result).to_contain_text("grpcio")
    files = {"hw/gin.py": f"import part\n{telltale('ann')}", "hw/part.py": ""}
    choose("#submit-file", "homework.zip", zipped(files))
    expect(result).to_contain_text("Accepted as version 1")
    arena.wait_until_complete()

    page.reload()
    page.locator("summary", has_text="error").first.click()
    expect(page.locator("details[open]")).to_contain_text("ValueError: ann-TRACEBACK")
    page.locator("summary", has_text="note").first.click()
    expect(page.locator("details[open]").last).to_contain_text(f"ann-NOTE {MARKUP}")
    responses.append(page.request.get(f"http://{arena.web}/account/api/versions/1").text())

    choose("#submit-file", "plain.py", SIMPLE)
    expect(result).to_contain_text("Accepted as version 2")
    page.get_by_role("button", name="Restore version 1").click()
    expect(result).to_contain_text("Accepted as version 3")
    expect(page.get_by_text("same code as version 1")).to_be_visible()

    page.get_by_label("Opponent").select_option(label="Red Fox")
    choose("#practice-file", "idea.py", "import upcard.bots\nclass Idea(upcard.bots.Simple): pass")
    expect(page.locator("#practice")).to_contain_text("Your opponent forfeited")
    responses.append(page.request.get(f"http://{arena.web}/account/api/state").text())
    page.get_by_role("link", name="Replay these games").click()
    expect(page.get_by_role("heading", name="24 games")).to_be_visible()
    for route in "summary", "games", *(f"games/{n}{end}" for n in (1, 9) for end in ("", "/log")):
        response = page.request.get(f"http://{arena.web}/account/practice/api/{route}")
        assert response.ok
        responses.append(response.text())
    assert "ann-TRACEBACK" in responses[0]
    assert not [text for text in responses if "ben-" in text or "Ben Roy" in text]
    assert not [url for url in urls if arena.tokens["Ann Lee"][:32] in url]

    rows = arena.wait_until_complete()
    assert rows.keys() == {"Ann Lee", "Red Fox", "simple"} and rows["Ann Lee"]["version"] == 3
    assert {rows["Ann Lee"]["rank"], rows["Red Fox"]["rank"]} <= {1, 2} and rows["simple"][
        "rank"
    ] == 3
    page.get_by_role("link", name="Your bot").click()
    expect(page.get_by_role("heading", name="Ann Lee")).to_be_visible()
    admin.revoke(arena.folder, ["Ann Lee"])
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    assert arena.tokens["Ann Lee"][:32] not in arena.run.stdout + arena.run.stderr

    other = Visitor(arena.account, arena.tokens["cy"])
    for route in "api/versions/1", "practice/api/summary":
        assert other.request("GET", route)[0] == 404
    assert other.request("POST", "api/versions/1/restore")[0] == 404


def test_a_session_needs_its_cookie_and_changes_need_our_own_page(arena):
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
    assert visitor.request("GET", "api/state")[0] == 401


def test_bad_uploads_are_refused_with_the_cause_and_leave_nothing(arena):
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
    wait_until(lambda: not [path for path in scratch.glob("*/*") if path.suffix != ".db"])


def test_the_deadline_stops_the_site_and_submit_alike_but_not_practice(arena):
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
    admin.set_deadline(arena.folder, "none")
