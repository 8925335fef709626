import re

import pytest

import upcard
from tests.support.tournaments import stored_games, write_tournament
from tests.support.watching import Witness, witnesses
from upcard import Action, GameEnd, GameStart, HandEnd, HandStart, Move, View
from upcard.bots import Simple

LETTERS = {GameStart: "G", HandStart: "H", Move: "m", View: "v", HandEnd: "h", GameEnd: "g"}


@pytest.fixture(scope="module", params=[2, 3, 4])
def seats(request):
    return witnesses(request.param, "standard")


def test_callbacks_come_in_the_order_of_the_game(seats):
    for seat in seats:
        story = "".join(LETTERS[type(news)] for news in seat.told)
        assert re.fullmatch(r"G(H(v?m)+h)+g", story)


def test_every_seat_hears_of_every_move_and_sees_only_its_own_draws(seats):
    for told in zip(*(seat.all(Move) for seat in seats), strict=True):
        mover = told[0].seat
        own = told[mover]
        assert (own.card is None) == (own.action in (Action.PASS, Action.KNOCK))
        public = Move(mover, own.action, None) if own.action is Action.DRAW else own
        assert all(move == public for seat, move in enumerate(told) if seat != mover)


def test_the_callbacks_alone_are_enough_to_follow_the_hand(seats):
    for number, seat in enumerate(seats):
        for news in seat.told:
            match news:
                case HandStart():
                    hand = news.hand
                case Move(mover, Action.TAKE | Action.DRAW, card) if mover == number:
                    hand |= card
                case Move(mover, Action.DISCARD, card) if mover == number:
                    hand -= card
                case View():
                    assert news.hand == hand


def test_the_scores_add_up_from_hand_to_hand(seats):
    seat = seats[0]
    scores = (0,) * len(seats)
    hands = zip(seat.all(HandStart), seat.all(HandEnd), strict=True)
    for number, (start, end) in enumerate(hands, 1):
        assert (start.number, start.scores) == (number, scores)
        scores = tuple(map(sum, zip(scores, end.points, strict=True)))
        assert end.scores == scores
    assert seat.told[-1].scores == scores
    assert scores[seat.told[-1].winner] >= 100


def first_numbers(seed):
    numbers = []

    class Dice(Simple):
        def __init__(self):
            numbers.append(self.rng.random())

    upcard.play(Dice, Dice, seed=seed)
    return numbers


def test_rng_is_seeded_by_seat_and_deal_before_init_runs():
    assert first_numbers(1) == first_numbers(1)
    assert len({*first_numbers(1), *first_numbers(2)}) == 4


def test_an_instance_gets_the_same_rng_as_its_class_would():
    random = upcard.bots.Random
    assert upcard.play(random(), random(), seed=3) == upcard.play(random, random, seed=3)


def test_setup_runs_once_however_many_games_are_played():
    calls = []

    class Loaded(Simple):
        @classmethod
        def setup(cls):
            calls.append(cls)

    upcard.play(Loaded, Loaded, seed=1)
    upcard.play(Loaded, "simple", seed=2)
    assert calls == [Loaded]


def test_a_bot_may_write_decide_batch_alone():
    class Batched(upcard.Bot):
        @classmethod
        def decide_batch(cls, turns):
            return Simple.decide_batch([(Simple(), view) for _, view in turns])

    assert upcard.play(Batched, "simple", seed=4) == upcard.play(Witness, "simple", seed=4)


def test_a_note_is_cut_to_length_and_stays_on_its_own_move(tmp_path):
    class Chatty(Simple):
        def discard(self, view):
            self.note("replaced by the next")
            self.note(f"{view.drawn} " * 100)
            return super().discard(view)

    path = write_tournament(tmp_path / "cup.db", {"chatty": Chatty, "quiet": "simple"}, games=2)
    game = stored_games(path)[0]
    assert game["notes"]
    for note in game["notes"]:
        drawn, noted = game["hands"][note["hand"]]["moves"][note["move"] - 1 :][:2]
        assert game["bots"][noted[0]] == "chatty"
        assert note["text"] == (f"{drawn[2]} " * 100)[:200]
