"""A real process writes down all that it is given, and it is searched for what it must not know."""

import pytest

from tests.support.commands import upcard
from tests.support.runs import PATIENT, raw_bot
from tests.support.tournaments import stored_games
from upcard import Cards
from upcard.rules.deals import seed_from_text
from upcard.rules.masks import DECK
from upcard.v1 import referee_pb2 as pb

pytestmark = pytest.mark.slow

SEED = "the teacher's seed"


@pytest.fixture(scope="module")
def spied(tmp_path_factory):
    """The stored games, and each process's arguments and environment, and its messages."""
    folder = tmp_path_factory.mktemp("spy")
    args = [raw_bot(folder, "spy"), "simple", "--games", 4, "--seed", SEED, "--out", "t.db"]
    upcard("run", *args, "--deals", "paired", *PATIENT, cwd=folder)
    dumps = [path.read_text().splitlines() for path in folder.glob("spy.once.*")]
    assert len(dumps) == 2
    given = [(lines[0], [bytes.fromhex(line) for line in lines[1:] if line]) for lines in dumps]
    return stored_games(folder / "t.db"), given


def test_nothing_that_a_bot_is_given_holds_the_seed(spied):
    secret = seed_from_text(SEED)
    for surroundings, messages in spied[1]:
        everything = surroundings.encode() + b"".join(messages)
        assert b"UPCARD_TOKEN" in everything
        for form in SEED.encode(), secret[:8], secret.hex()[:16].encode(), b"t.db":
            assert form not in everything


def cards_named(messages):
    """For each hand, by the cards dealt to the bot: every card named before its showdown."""
    dealt, named = {}, {}

    def name(table, *masks, cards=b""):
        for mask in *masks, *(1 << card for card in cards):
            named[dealt[table]] = named.get(dealt[table], 0) | mask & DECK

    for data in messages:
        batch = pb.PlayResponse.FromString(data).batch
        for notice in batch.notices:
            if notice.seen:
                name(notice.table, cards=notice.seen[2::3])
            if notice.HasField("hand_start"):
                dealt[notice.table] = notice.hand_start.hand
                name(notice.table, notice.hand_start.hand, cards=[notice.hand_start.upcard])
        for i, table in enumerate(batch.tables):
            cards = [batch.top_discards[i], batch.drawn[i], *batch.seen[i][2::3]]
            name(table, batch.hands[i], batch.legal_discards[i], batch.legal_knocks[i], cards=cards)
    return named


def test_a_seat_is_sent_exactly_the_cards_that_it_could_see_at_a_table(spied):
    games, given = spied
    named = {dealt: mask for _, each in given for dealt, mask in cards_named(each).items()}
    for game in games:
        seat = game["bots"].index("spy")
        for hand in game["hands"]:
            in_sight = Cards(hand["hands"][seat]) | hand["upcard"]
            for mover, verb, card in hand["moves"]:
                if verb == "discard" or (mover == seat and verb == "draw"):
                    in_sight |= card
            assert named[Cards(hand["hands"][seat]).mask] == in_sight.mask
