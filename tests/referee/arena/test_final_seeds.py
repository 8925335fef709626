"""`arena final --top` takes the best entrants, and seeds them from the standings."""

import shutil

import pytest

from tests.support.commands import ROOT
from tests.support.results import in_order, play_on
from upcard_referee.arena.server import plan_final
from upcard_referee.errors import InputError
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.writer import open_writer

pytestmark = pytest.mark.slow


@pytest.fixture
def arena(tmp_path):
    """The house bot leads, then comes ann, then Knocker, who would be first by name."""
    folder = shutil.copytree(ROOT / "tests" / "release" / "format-2" / "arena", tmp_path / "arena")
    with open_writer(folder / "arena.db") as writer:
        ids = [bot.id for bot in writer.bots().values() if bot.current]
        pairings = [NewPairing((a, b), 20) for a in ids for b in ids if a < b]
        writer.schedule(pairings, writer.add_seed(b"seed"))
    play_on(folder / "arena.db", in_order("random", "ann", "Knocker"))
    return folder


def test_the_best_entrants_are_seeded_in_order_and_house_bots_are_left_out(arena):
    plan = plan_final(
        arena, read_settings("final", {"format": "knockout", "unsafe_no_sandbox": True}), 2, print
    )
    assert [(bot.id, bot.name) for bot in plan.bots] == [(1, "ann"), (2, "Knocker")]
    assert [(each.bots, each.round) for each in plan.first_pairings] == [((1, 2), 1)]


def test_too_few_for_a_table_are_refused(arena):
    with pytest.raises(InputError, match="--top must be 2 or more"):
        plan_final(arena, read_settings("final", {"unsafe_no_sandbox": True}), 1, print)
