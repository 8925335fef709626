import pytest

from tests.support.positions import dealt, play
from upcard import Rules
from upcard.rules.masks import BIT, DECK
from upcard.rules.moves import DISCARD, KNOCK
from upcard_referee.records.privacy import Reader, position_visible_to
from upcard_referee.records.replay import positions, replay, running_scores
from upcard_referee.reports.game_text import how_it_ended
from upcard_referee.store.reader import open_store


@pytest.fixture
def replays(cup, series):
    found = []
    for path in cup, series:
        with open_store(path) as store:
            found += [(game, replay(game, store.conditions.rules)) for game in store.games()]
    return found


def test_a_replay_ends_as_its_record_says(replays):
    for record, game in replays:
        stored = [(seat.outcome, seat.score, seat.total, seat.hands_won) for seat in record.seats]
        told = zip(game.outcomes, game.scores, game.totals, game.hands_won, strict=True)
        assert list(told) == stored
        assert list(running_scores(game))[-1][1] == list(game.scores)


def test_a_seat_sees_no_card_before_it_was_shown(replays):
    for hand in (hand for _, game in replays[::2] for hand in game.hands):
        known = BIT[hand.upcard]
        for true in positions(hand):
            known |= true.cards[1] | (BIT[true.card] if true.action == DISCARD else 0)
            seen = position_visible_to(Reader(seat=1), true)
            assert (sum(seen.cards) | BIT[seen.card] & DECK) & ~known == 0
            for cards, visible, hidden in zip(true.cards, seen.cards, seen.hidden, strict=True):
                assert visible.bit_count() + hidden == cards.bit_count()


def test_a_knock_on_a_card_from_the_pile_does_not_name_it():
    hand = dealt("As 2s 3s 7c 7d 7h Tc Jc Qc Kh", "2h 3h 4h 9s 9d 9h Jd Qd Kd Ks", upcard="2d")
    *_, taken, knocked = positions(play(hand, "take, knock Kh"))
    assert knocked.action == KNOCK
    assert position_visible_to(Reader(seat=1), taken).cards[0] == BIT[hand.upcard]
    assert position_visible_to(Reader(seat=1), knocked).cards[0] == 0


@pytest.mark.parametrize(
    ("last_cards", "upcard", "settings", "words"),
    [
        ("Ks", "6d", {}, "ann knocks with 6 and scores 10 - 6 = 4."),
        ("6c", "6d", {}, "ann knocks with 6 and is matched. Nobody scores."),
        ("5c", "6d", {}, "is undercut. bob scores (6 - 5) + 25 for the undercut = 26."),
        ("8h", "4s", {}, "ann goes gin and scores 8 + 25 for gin = 33."),
        ("8h", "4s", {"spades_double": True}, "= 33, doubled for the spade to 66."),
        ("Ts Th", "6d", {}, "ann knocks with 6 and scores (10 - 6) + (10 - 6) = 8."),
        ("Ts 2d", "6d", {}, "cy scores (6 - 2) + 25 for the undercut = 29."),
    ],
)
def test_the_points_of_a_hand_are_worked_out_in_words(last_cards, upcard, settings, words):
    melded = ["2h 3h 4h 9s 9d 9h Jd Qd Kd", "2c 3c 4c 8s 8c 8d Js Qs Ks"]
    others = [f"{melds} {last}" for melds, last in zip(melded, last_cards.split(), strict=False)]
    rules = Rules(players=1 + len(others), **settings)
    hand = dealt("As 2s 3s 7c 7d 7h Tc Jc Qc Kh", *others, upcard=upcard, rules=rules)
    ending = play(hand, "take, knock Kh").verdict
    assert how_it_ended(ending, ["ann", "bob", "cy"]).endswith(words)
