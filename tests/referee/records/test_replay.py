import json
import re
from dataclasses import asdict

import pytest

from tests.support.positions import dealt, play
from upcard import Rules
from upcard_referee.records.game import HandRecord
from upcard_referee.records.replay import as_seen_by, replay_game, replay_hands
from upcard_referee.reports.log.phrases import how_it_ended
from upcard_referee.store.reader import open_store


@pytest.fixture
def replays(cup, series):
    found = []
    for path in cup, series:
        with open_store(path) as store:
            found += [(game, replay_game(game, store.conditions.rules)) for game in store.games()]
    return found


def cards_named(part):
    return set(re.findall(r'"([A2-9TJQK][scdh])"', json.dumps(asdict(part))))


def test_a_replay_ends_as_its_record_says(replays):
    for game, replay in replays:
        stored = [(seat.outcome, seat.score, seat.total, seat.hands_won) for seat in game.seats]
        told = zip(replay.outcomes, replay.scores, replay.totals, replay.hands_won, strict=True)
        assert list(told) == stored
        assert replay.hands[-1].scores == replay.scores
        for note in game.notes:
            move = replay.hands[note.hand].moves[note.move]
            assert (move.seat, move.note) == (note.seat, note.text)


def test_every_position_accounts_for_all_the_cards(replays):
    for _, replay in replays:
        for move in (move for hand in replay.hands for move in hand.moves):
            held = sum(len(each.loose) + sum(map(len, each.melds)) for each in move.after.holdings)
            face_down = move.verb == "knock" and move.card is not None
            assert held + move.after.pile_size + move.after.stock_size + face_down == 52


def test_a_seat_sees_no_card_before_it_was_shown(replays):
    for _, replay in replays[::4]:
        seen_by_one = as_seen_by(replay, 1)
        for full, hand in zip(replay.hands, seen_by_one.hands, strict=True):
            known = {full.upcard} | cards_named(full.dealt.holdings[1])
            assert cards_named(hand.dealt) == known
            for true_move, move in zip(full.moves, hand.moves, strict=True):
                if move.seat == 1 or move.verb == "discard":
                    known.add(true_move.card)
                assert cards_named(move) <= known
                assert move.note == (true_move.note if move.seat == 1 else "")
            assert hand.ending == full.ending if full.ending.shown else cards_named(hand) <= known
        assert not any(f.message or f.detail for f in seen_by_one.faults if f.seat != 1)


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
    replay = replay_hands(rules, [HandRecord.of(play(hand, "take, knock Kh"))], [], [])
    assert how_it_ended(replay.hands[0].ending, ["ann", "bob", "cy"]).endswith(words)
