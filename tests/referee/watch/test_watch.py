import io
import socket
import subprocess
import sys
import termios
from contextlib import contextmanager
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from tests.support.commands import UPCARD
from tests.support.sample_files import SHOWN_NOTE, output_of, write_cup
from tests.support.terminal import in_terminal
from tests.support.tournaments import play_contest, stored_games
from upcard.bots import house_bot
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.reports.game_text import CardText
from upcard_referee.reports.source import Login
from upcard_referee.store.writer import open_writer
from upcard_referee.watch.feeds import Feed, file_feed, read_status, site_feed
from upcard_referee.watch.terminal import frames, screen, start_watching
from upcard_referee.web import server

CARDS = CardText(Console(file=io.StringIO()))


QUICK_POLLS = """
from upcard_referee import cli
from upcard_referee.watch import feeds
feeds.POLL_SECONDS = 0.05
cli.main()
"""


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process
        finally:
            process.kill()


def read_to(process, text):
    assert any(text in line for line in process.stdout), f"no {text!r}"


def drawn(status, game, width, height, page=0):
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(screen(console, status, game, Text("q quit"), page))
    return console.file.getvalue().splitlines()


def test_a_pipe_gets_the_news_of_a_finished_file_and_then_the_standings(cup):
    text = output_of("watch", cup)
    news, standings = text.split("Finished: 18 games\n")
    assert "Game 18: " in news
    assert "chatty lost count (error)" in news
    assert all(name in standings for name in ("simple", "chatty", "random"))
    assert "\x1b" not in text


@pytest.mark.slow
def test_a_pipe_follows_a_run_and_notices_that_it_has_stopped(tmp_path):
    path = write_cup(tmp_path / "my cup.db", stop_after=0)
    with running(sys.executable, "-c", QUICK_POLLS, "watch", path) as process:
        with open_writer(path) as writer:
            read_to(process, "0 of 18 games")
            bots = dict.fromkeys((1, 2), house_bot("simple"))
            contest = writer.pairings()[0].contest(0)
            writer.add_games(play_contest(contest, bots, writer.conditions.rules))
            read_to(process, "Game 1: ")
        read_to(process, f"Stopped at 1 of 18 games. To go on: upcard resume '{path}'")
        assert process.wait() == 0


def test_speed_and_time_left_are_shown(cup):
    summary = file_feed(cup).summary() | {"complete": False, "running": True, "planned_games": 9000}
    for speed, left, words in (120, 70, "120 a second, 1:10"), (0.5, 3700, "30 a minute, 1:01:40"):
        summary["progress"] = {"done": 9000 - speed * left, "planned": 9000}
        summary["progress"]["games_per_second"] = speed
        status = read_status(Feed(summary.copy, dict))
        assert status.progress == f"{9000 - speed * left:,} of 9,000 games, {words} left"


@pytest.mark.slow
def test_a_terminal_plays_a_game_back_obeys_keys_and_is_left_as_it_was(cup):
    with in_terminal("watch", cup) as terminal:
        terminal.wait_for("Game 18, hand 1")
        assert not termios.tcgetattr(terminal.master)[3] & termios.ECHO
        terminal.type("n....")
        terminal.wait_for("Game 17, hand 1")
        terminal.wait_for("space play")
        terminal.wait_for(" discards ")
        terminal.type("q")
        assert terminal.exit_code() == 0
        terminal.wait_for("\x1b[?1049l")  # back from the full screen
        assert termios.tcgetattr(terminal.master)[3] & termios.ECHO


def test_playback_has_a_frame_for_each_move(series):
    feed = file_feed(series)
    game = next(game for game in stored_games(series) if game["faults"] and game["notes"])
    shown = list(frames(feed, game["id"], read_status(feed).rules, CARDS))
    assert len(shown) == sum(len(hand["moves"]) + 2 for hand in game["hands"]) + 1
    assert {len(frame.lines) for frame in shown} == {6}
    assert sum(SHOWN_NOTE in frame.lines[-1].plain for frame in shown) == len(game["notes"])
    assert "chatty lost count" in shown[-1].lines[-1].plain


@pytest.mark.parametrize(("width", "height"), [(10, 1), (20, 4), (40, 10), (80, 24), (200, 60)])
def test_the_screen_fits_any_terminal_and_pages_through_many_bots(cup, width, height):
    feed = file_feed(cup)
    status = read_status(feed)
    game = next(frames(feed, 1, status.rules, CARDS)).lines
    names = [f"機{number:02}" for number in range(60)]
    rows = [status.standings.rows[0]._replace(bot=name) for name in names]
    thinking = {name: {"mean": 0.001, "worst": 0.1} for name in names}
    crowded = replace(status, standings=replace(status.standings, rows=rows, thinking=thinking))
    pages = [drawn(crowded, game, width, height, page) for page in range(12)]
    assert {len(page) for page in pages} == {height}
    assert max(cell_len(line) for page in pages for line in page) <= width
    if height >= 24:
        assert all(name in str(pages) for name in names)
        assert all(part in str(pages[0]) for part in ("hand 1", "Latest games", "Latest faults"))


@pytest.mark.slow
def test_the_viewer_is_served_and_can_be_watched_by_its_url(cup):
    with running(*UPCARD, "watch", cup, "--web", "--listen", "127.0.0.1:0") as process:
        url = process.stdout.readline().strip()
        assert output_of("watch", f"{url}#/games/1") == output_of("watch", cup)
        rules = read_status(file_feed(cup)).rules
        far, near = (
            list(frames(feed, 1, rules, CARDS)) for feed in (site_feed(url), file_feed(cup))
        )
        assert far == near
        with pytest.raises(UpcardError, match="answers 404"):
            output_of("watch", f"{url}elsewhere")


@pytest.mark.parametrize(
    ("listen", "asked", "private"),
    [
        (None, None, True),
        ("localhost:80", None, True),
        ("[::1]:80", None, True),
        ("0.0.0.0:80", None, False),
        ("classroom:80", None, False),
        ("0.0.0.0:80", True, True),
        (None, False, False),
    ],
)
def test_other_machines_get_notes_only_when_asked_for(monkeypatch, listen, asked, private):
    served = []
    monkeypatch.setattr(server, "serve", lambda *args: served.append(args[-1]))
    start_watching("cup.db", Login(), web=True, listen=listen, private=asked)
    assert served == [private]


def test_a_url_with_no_viewer_gets_the_cause():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UpcardError, match="refused"):
            output_of("watch", f"http://127.0.0.1:{closed.getsockname()[1]}")
    for rubbish in None, [], {"complete": True}:
        with pytest.raises(UpcardError, match="not one that this Upcard understands"):
            read_status(Feed(lambda rubbish=rubbish: rubbish, dict))


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ("", "or an arena's --server"),
        ("--web", "serves a FILE"),
        ("nowhere.db", "no file nowhere.db"),
        ("cup.db --listen :0", "Add --web"),
        ("http://localhost --web", "just open it"),
        ("http://[", "not a URL"),
    ],
)
def test_bad_input_gets_the_way_out(args, complaint):
    with pytest.raises(InputError, match=complaint):
        output_of("watch", *args.split())
