import json
import signal
import subprocess

import pytest

from tests.support.commands import UPCARD, upcard, upcard_json, wait_until
from tests.support.results import read_standings
from tests.support.sample_files import output_of
from tests.support.tournaments import stored_games
from upcard_referee.errors import InputError
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.luck import luck_by_seat
from upcard_referee.store.reader import open_store
from upcard_referee.tournament.duel.run import start_duel
from upcard_referee.tournament.duel.state import Question

pytestmark = pytest.mark.slow

QUICK = "--set", "target=20", "--move-time", 60, "--start-time", 100, "--seed", "duel"
FEW_GAMES = "--games", 20
"""With no limit, a duel starts many more games than an early verdict needs."""
BOT = """
import upcard

class Plain(upcard.Bot):
    def draw(self, view):
        return upcard.Pile.STOCK

    def discard(self, view):
        card = min(view.legal_discards, key=lambda card: upcard.deadwood(view.hand - card))
        return upcard.Knock(card) if card in view.legal_knocks else card
"""


def write(path, code):
    path.parent.mkdir(exist_ok=True)
    path.write_text(code)
    return path


def test_a_stronger_bot_is_better_and_leaves_no_file(tmp_path):
    done = upcard(
        "duel", "simple", "random", "--rank-by=wins", "--elo=200", *QUICK, *FEW_GAMES, cwd=tmp_path
    )
    assert "luck" not in done.stdout
    assert done.stdout.startswith("simple is better than random: simple scored ")
    assert done.stdout.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_copy_with_the_same_stem_is_soon_not_better(tmp_path):
    new, old = (write(tmp_path / version / "bot.py", BOT) for version in ("v2", "v1"))
    done = upcard("duel", new, old, *QUICK, "--set=target=1", "--games=140", expect=3)
    assert done.stdout == (
        "new is not better than old: new scored 50.0% in 124 games, "
        "or 50.0% with the luck taken out (+0 ± 11 Elo).\n"
    )
    assert "All 62 pairs were tied" in done.stderr


def test_the_verdict_comes_from_the_first_pairs_of_the_schedule(tmp_path):
    duel = "duel", "gin-only", "simple", "--elo", 100, "--games", 64, *QUICK
    many = upcard_json(*duel, "--out", tmp_path / "duel.db", expect=None)
    assert many == upcard_json(*duel, "--tables", 3, "--games", many["games"] + 2, expect=None)
    assert abs(many["llr"]) >= many["llr_bounds"][1]

    games = stored_games(tmp_path / "duel.db")[: many["games"]]
    won = [game["bots"][game["winner"]] == "gin-only" for game in games]
    pairs = [2 * (first + second) for first, second in zip(won[::2], won[1::2], strict=True)]
    assert many["pentanomial"] == [pairs.count(half_wins) for half_wins in range(5)]
    assert many["wins"] == sum(won)
    with open_store(tmp_path / "duel.db") as store:
        stored = list(store.games())
        seats = [game["bots"].index("gin-only") for game in games]
        luck = sum(luck_by_seat(game)[seat] for game, seat in zip(stored, seats, strict=False))
    assert many["skill_score"] == pytest.approx((sum(won) - luck) / many["games"])
    kept = read_standings(tmp_path / "duel.db")
    assert kept.complete
    assert kept.seeds[0].seed


def test_at_the_limit_it_is_undecided_and_series_count_once(tmp_path):
    config = write(tmp_path / "cup.toml", 'deals = "shared"\ngames = 3\nset = ["best_of=3"]')
    done = upcard("duel", "simple", "random", "--config", config, *QUICK, expect=4)
    assert f"deals are paired, and not shared as in {config}" in done.stderr
    assert "undecided at the limit" in done.stdout
    assert " in 4 series, " in done.stdout


@pytest.mark.parametrize("order", [1, -1], ids=["new", "old"])
def test_a_bot_that_cannot_start_gives_no_verdict(tmp_path, order):
    bots = [write(tmp_path / "broken.py", "import no_such_module"), "simple"][::order]
    done = upcard("duel", *bots, "--json", *QUICK, expect=1)
    assert not done.stdout
    assert "broken could not start" in done.stderr
    assert "no_such_module" in done.stderr


def test_a_verdict_won_by_forfeits_says_so(tmp_path):
    old = write(tmp_path / "faulty.py", BOT.replace("upcard.Pile.STOCK", "1 / 0"))
    done = upcard(
        "duel", "simple", old, "--elo", 200, "--out", tmp_path / "d.db", *QUICK, *FEW_GAMES
    )
    assert done.stdout.endswith(", but faulty forfeited 10 games.\n")
    assert "ZeroDivisionError" in done.stderr
    assert f"upcard log {tmp_path / 'd.db'} 1" in done.stderr


def test_an_interrupted_duel_exits_130_with_no_verdict(tmp_path):
    started = tmp_path / "started"
    bot = write(tmp_path / "new.py", f"open({json.dumps(str(started))}, 'w').close()\n{BOT}")
    command = [*UPCARD, "duel", bot, "simple", "--elo", "0.1", *map(str, QUICK)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            wait_until(started.exists)
            process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate(timeout=100)
        finally:
            process.kill()
    assert (process.returncode, stdout) == (130, b"")
    assert b"Stopped after" in stderr
    assert b"resume" not in stderr


def test_against_a_pool_both_bots_meet_the_same_deals(tmp_path):
    path, pool = tmp_path / "pool.db", ("--against", "simple", "--against", "gin-only")
    config = write(tmp_path / "cup.toml", 'deals = "fresh"\ngames = 40')
    flags = "--elo", 200, "--config", config, "--out", path, *QUICK
    found = upcard_json("duel", "simple", "random", *pool, *flags)
    assert found["verdict"] == "better"
    assert found["score"] > found["old_score"]
    assert [each["opponent"] for each in found["against"]] == ["simple (opponent)", "gin-only"]
    assert sum(each["games"] for each in found["against"]) == found["games"]
    stocks = {}
    for game in stored_games(path):
        stocks.setdefault(" ".join(game["bots"]), game["hands"][0]["stock"])
    assert stocks["simple gin-only"] == stocks["random gin-only"]
    assert stocks["simple gin-only"] != stocks["simple simple (opponent)"]
    output_of("verify", path)
    assert upcard_json("resume", path) == found


def test_a_duel_resumes_as_a_duel_and_may_be_given_more_games(tmp_path):
    duel = "duel", "simple", "simple", "--no-worse", "--elo", 200, *QUICK, "--set=target=1"
    upcard(*duel, "--rank-by=wins", "--games", 4, "--out", tmp_path / "d.db", expect=4)
    done = upcard("resume", tmp_path / "d.db", "--games", 1000)
    assert done.stdout.startswith("new is no worse than old: new scored 50.0% in ")
    assert len(stored_games(tmp_path / "d.db")) < 1000
    with pytest.raises(InputError, match="`upcard duel`"):
        output_of("resume", tmp_path / "d.db", "--add=random")


@pytest.mark.parametrize(
    ("old", "elo", "options", "cause"),
    [
        ("remote:far", 20, {}, "remote bot"),
        ("random", 20, {"set": ["players=3"]}, "two players"),
        ("random", float("nan"), {}, "--elo must be"),
        ("random", 20, {"rank_by": "points"}, "must be skill or wins"),
    ],
)
def test_what_cannot_be_a_duel_is_refused(old, elo, options, cause):
    with pytest.raises(InputError, match=cause):
        start_duel(["simple", old], Question(elo), read_settings("duel", options))


@pytest.mark.parametrize("config", ['deals = "shared"', 'deals = "fresh"', None])
@pytest.mark.parametrize(("deals", "pool"), [("shared", []), ("fresh", ["--against=expert"])])
def test_a_flag_for_deals_that_would_not_be_played_is_refused(deals, pool, config, tmp_path):
    flags = ["--config", write(tmp_path / "cup.toml", config)] if config else []
    with pytest.raises(InputError, match=f"--against, .* Leave out --deals {deals}"):
        output_of("duel", "simple", "random", "--deals", deals, *pool, *flags)
