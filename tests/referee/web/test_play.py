"""`upcard play` from end to end: a real bot, referee and file, and the page in Chromium."""

import json
import re
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.commands import UPCARD, upcard
from tests.support.playing import sensible_move
from tests.support.sample_files import output_of
from tests.support.viewer import PHONE, api, fetch
from upcard_referee.authoring.play.session import play_in_browser
from upcard_referee.errors import InputError

pytestmark = pytest.mark.slow

BOT = """
from upcard.bots import house_bot

class Mine(house_bot("simple")):
    def discard(self, view):
        self.note("I hold " + str(view.hand))
        return super().discard(view)
"""


@contextmanager
def playing(folder, *arguments):
    """Run the command, and yield its site. It must end cleanly when it is interrupted."""
    command = [*UPCARD, "play", *arguments, "--no-browser", "--port", "0", "--move-time", "60"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), process.stderr.read()
            yield url.removesuffix("#/play")
        finally:
            process.send_signal(signal.SIGINT)
            errors = process.stderr.read()
        assert (process.wait(), "Traceback" in errors) == (0, False), errors


def post(site, body, **headers):
    """Send a move as the page does, and return the status."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Origin": site.rstrip("/"), **headers}
    request = urllib.request.Request(f"{site}api/play/move", data, headers)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request, timeout=90) as response:
            return response.status
    except urllib.error.HTTPError as refusal:
        return refusal.status


def next_decision(site):
    state = api(site, "play")
    while not (state["legal"] or state["finished"]):
        state = api(site, f"play?after={state['version']}")
    return state


def play_until(site, reached):
    while not reached(state := next_decision(site)):
        assert post(site, {"version": state["version"], "move": sensible_move(state)}) == 204
    return state


def seen_by(page, game, seat):
    """List each step of a stored game or a game in play, as the page shows it to one seat."""
    return page.evaluate(
        """async ([game, seat]) => {
            const { framed } = await import("./static/frames.js");
            const { visibleFrame } = await import("./static/replay-steps.js");
            return framed(game).hands.flatMap((hand) => [...hand.frames, hand.ending])
                .map((frame) => visibleFrame(frame, seat))
                .map(({ verb, card, top, stock, holdings }) => [verb, card, top, stock, holdings]);
        }""",
        [game, seat],
    )


@pytest.mark.long
def test_a_person_plays_by_mouse_and_keyboard_and_the_game_is_stored(page, tmp_path):
    (tmp_path / "mybot.py").write_text(BOT)
    with playing(tmp_path, "mybot.py", "--seed", "1", "--set", "target=50") as site:
        state = play_until(site, lambda state: "draw" in state["legal"])
        move = {"version": state["version"], "move": "draw"}
        assert post(site, move, Origin="http://cards.example") == 403
        assert post(site, move, Host="cards.example", Origin="http://cards.example") == 400
        assert [post(site, body) for body in (b"[", b"x" * 5000, {**move, "move": 1})] == [
            400,
            413,
            400,
        ]
        assert post(site, {**move, "version": "old"}) == 409
        with fetch(f"{site}api/play", Host="cards.example") as response:
            assert response.status == 400
        api(site, "games/1", 404)
        assert api(site, "summary")["seeds"][0]["seed"] is None

        page.set_viewport_size(PHONE)
        page.goto(site)
        page.get_by_role("link", name="Play", exact=True).click()
        hand = page.locator(".near .card")
        page.locator(".stock.selectable").click()
        expect(hand).to_have_count(11)
        page.reload()
        expect(hand).to_have_count(11)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        expect(page.get_by_role("button", name="Discard")).to_be_disabled()
        thrown = hand.last.get_attribute("data-key")
        hand.last.click()
        expect(page.locator(".caption")).to_contain_text("deadwood")
        hand.last.click()
        expect(page.locator(f'.near [data-key="{thrown}"]')).to_have_count(0)

        page.locator(".stock.selectable").wait_for()
        page.keyboard.press("s")
        expect(hand).to_have_count(11)
        for key in "ArrowRight", "ArrowLeft", "d":
            page.keyboard.press(key)
        expect(hand).to_have_count(10)

        state = play_until(site, lambda state: sensible_move(state).startswith("knock"))
        page.reload()
        card = sensible_move(state).split()[1]
        page.locator(f'.near .selectable[data-key="{card}"]').click(position={"x": 8, "y": 30})
        page.get_by_role("button", name="Knock").click()
        expect(page.locator(".banner")).to_be_visible()
        expect(page.locator(".far .card.back")).to_have_count(0)
        showdown = page.locator(".felt").text_content()
        assert not next_decision(site)["finished"]
        page.reload()
        expect(page.locator(".felt")).to_have_text(showdown)
        page.get_by_role("button", name="Next hand").click()
        page.reload()
        expect(page.locator(".caption")).to_contain_text(re.compile("or pass|draw a card|Choose"))

        state = play_until(site, lambda state: state["finished"])
        assert "I hold" not in json.dumps(state)
        stored = api(site, "games/1")
        assert seen_by(page, state, state["seat"]) == seen_by(page, stored, state["seat"])
        page.reload()
        expect(page.locator(".caption")).to_contain_text("The luck of the cards")
        named = zip(stored["bots"], stored["totals"], strict=True)
        expect(page.locator(".caption")).to_contain_text(", ".join(f"{a} {b}" for a, b in named))
        expect(page.locator(".tally tfoot td")).to_have_text(list(map(str, stored["totals"])))
        expect(page.locator(".tally tbody th").first).to_have_text("Score")
        page.get_by_role("button", name="Play again").click()
        expect(page.locator(".beside h2").first).to_have_text(re.compile("Game 2"))

    path = tmp_path / "play-1.db"
    standings = json.loads(output_of("standings", path, "--json"))
    assert (standings["complete"], standings["games"]) == (True, 1)
    output_of("verify", path)
    upcard("debug", path, 1, "mybot.py", cwd=tmp_path)


def test_a_bot_that_cannot_start_is_reported_and_leaves_no_file(tmp_path):
    (tmp_path / "mybot.py").write_text("import no_such_package")
    done = upcard("play", "mybot.py", "--no-browser", "--port", 0, cwd=tmp_path, expect=1)
    assert "no_such_package" in done.stderr
    assert not done.stdout
    assert not list(tmp_path.glob("*.db*"))


def test_a_table_that_cannot_be_seated_is_refused():
    for bots, name, options, words in (
        (["remote:x"], "You", {}, "launches its bots"),
        (["simple"], "Simple", {}, "--name"),
        (["simple", "random"], "You", {}, "need 1 bot to play against, not 2"),
        (["simple"], "You", {"set": ["best_of=3"]}, "one game at a time"),
    ):
        with pytest.raises(InputError, match=words):
            play_in_browser(bots, name, None, False, options)
