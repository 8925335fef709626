"""The person's seat, at a real table in this process."""

import asyncio
import json
import re

import pytest

import upcard
from tests.support.playing import sensible_move
from upcard import Rules
from upcard.bots import house_bot
from upcard.rules.masks import NAMES
from upcard.rules.moves import DISCARDED, DRAWN
from upcard_referee.authoring.play.seat import HumanSeat, StaleMoveError
from upcard_referee.errors import InputError
from upcard_referee.web.reader import FACE_DOWN


async def states_of_a_game(opponents, rules, check=lambda seat, state: None):
    """Play a game through the seat, and return every state that the browser could have got."""
    seat, states = HumanSeat(rules.target), []
    seat.begin_game(1, ["you"] * rules.players)
    game = asyncio.ensure_future(
        asyncio.to_thread(upcard.play, seat.bot_class(), *opponents, rules=rules, seed=1)
    )
    game.add_done_callback(lambda _: seat.game_stored())
    try:
        while not (states and states[-1]["finished"]):
            await asyncio.wait_for(seat.changed.wait(), 60)
            states.append(state := json.loads(seat.state))
            if state["legal"]:
                check(seat, state)
                seat.choose(state["version"], sensible_move(state))
                states.append(json.loads(seat.state))
    finally:
        seat.game_stored()
    return states, await game


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3])
def test_a_person_plays_a_whole_game_and_is_sent_no_hidden_card(players):
    dealt = []

    class Opponent(house_bot("simple")):
        def on_hand_start(self, start):
            dealt.append(start.hand)

    rules = Rules(players=players, target=30)
    states, end = asyncio.run(states_of_a_game([Opponent, *["simple"] * (players - 2)], rules))
    assert (states[-1]["winner"], states[-1]["totals"]) == (end.winner, list(end.totals))
    assert len(states[-1]["hands"]) == len(dealt)
    first_hand = [state for state in states if not state["hands"][0]["ending"]]
    assert len(first_hand) > 4
    for state in first_hand:
        hand, own = state["hands"][0], state["seat"]
        assert all(each == [0, []] for seat, each in enumerate(hand["dealt"]) if seat != own)
        moves = list(zip(map(int, hand["seats"]), bytes.fromhex(hand["moves"]), strict=True))
        draws = {move for seat, move in moves if seat != own and move >> 6 == DRAWN >> 6}
        assert draws <= {DRAWN + FACE_DOWN}
        assert all(moves[int(at)][0] == own for at in hand["new_melds"])
        discarded = {NAMES[move & 63] for _, move in moves if move >> 6 == DISCARDED >> 6}
        named = set(re.findall(r"\b[AT2-9JQK][scdh]\b", json.dumps(state)))
        assert not named & (set(map(str, dealt[0])) - discarded)
    assert draws


def test_a_move_that_is_illegal_or_out_of_date_changes_nothing():
    def check(seat, state):
        for move in "again", "knock", "discard Zz", "big-gin", "":
            with pytest.raises(InputError, match="not a legal move"):
                seat.choose(state["version"], move)
        with pytest.raises(StaleMoveError):
            seat.choose("old", state["legal"][0])
        assert json.loads(seat.state) == state

    states, _ = asyncio.run(states_of_a_game(["simple"], Rules(target=1), check))
    assert states[-1]["finished"]


def test_asking_twice_for_another_game_starts_only_one():
    seats = []
    asyncio.run(states_of_a_game(["simple"], Rules(target=1), lambda seat, _: seats.append(seat)))
    seat, version = seats[0], seats[0].version
    seat.choose(version, "again")
    assert seat.wants_another_game.is_set()
    seat.begin_game(2, ["you", "simple"])
    seat.choose(version, "again")
    assert not seat.wants_another_game.is_set()
