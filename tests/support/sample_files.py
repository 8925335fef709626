"""Small tournament files with notes and faults in them, and a quick way to run a command."""

from dataclasses import replace

from typer.testing import CliRunner

from tests.support.tournaments import write_tournament
from upcard import Rules
from upcard.bots import house_bot
from upcard_referee.cli.app import make_app

NOTE = "expected [bold]12.5 \x1b[2J"
SHOWN_NOTE = "expected [bold]12.5 \\x1b[2J"


class Chatty(house_bot("simple")):
    """Leaves a note on every discard, and fails in some games."""

    def discard(self, view):
        self.note(NOTE)
        if self.rng.random() < 0.02:
            raise ValueError("lost count")
        return super().discard(view)


def write_cup(path, **options):
    bots = {"simple": "simple", "chatty": Chatty, "random": "random"}
    return write_tournament(path, bots, games=6, **options)


def write_series(path, **options):
    """Three at a table, the best of three, under Oklahoma rules."""
    rules = replace(Rules.preset("oklahoma"), players=3, best_of=3, target=60)
    bots = {"simple": "simple", "chatty": Chatty, "random": "random"}
    return write_tournament(path, bots, games=6, rules=rules, **options)


def output_of(*args):
    """A command's stdout, from this process. Its errors are raised."""
    words = list(map(str, args))
    done = CliRunner().invoke(make_app(), words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
