"""The formats as pure functions, with made-up results."""

import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

from upcard import Rules
from upcard_referee.errors import InputError
from upcard_referee.schedule.formats import (
    contests_to_come,
    next_pairings,
    rounds_of,
    still_playing,
)
from upcard_referee.schedule.pairing import Pairing, Results, Tally
from upcard_referee.settings.conditions import Conditions


def play(bots, match, broken=(), **conditions):
    """Play a format out. `match(a, b, games)` gives each bot's wins and points."""
    pairings, scores = [], {}
    results = Results(
        Conditions(games=4, **conditions), range(1, bots + 1), pairings, lambda: scores
    )
    while new := next_pairings(results):
        for table, games, round_, _ in new:
            pairings.append(Pairing(len(pairings) + 1, table, True, games, 0, 0, 1, b"", round_))
            for bot, (wins, points) in zip(table, match(*table, games), strict=True):
                scores[len(pairings), bot] = Tally(games, wins, 0, points, games * (bot in broken))
    assert contests_to_come(results) == 0
    return results


def top_seed_wins(a, b, games):
    return [(games * (a < b), 0), (games * (b < a), 0)]


def level(a, b, games):
    return [(games // 2, 100)] * 2


def at_random(seed):
    rng = random.Random(seed)
    return lambda a, b, games: [(wins := rng.randint(0, games), 0), (games - wins, 0)]


def opponents(results):
    return [[match.bots for match in matches] for matches in rounds_of(results).begun]


def test_the_best_seeds_get_the_byes_and_meet_last():
    results = play(6, top_seed_wins, format="knockout")
    assert opponents(results) == [[(1,), (4, 5), (2,), (3, 6)], [(1, 4), (2, 3)], [(1, 2)]]
    assert rounds_of(results).names == ["Quarter-finals", "Semi-finals", "Final"]
    assert rounds_of(results).merits == {1: 3, 2: 2, 3: 1, 4: 1, 5: 0, 6: 0}


@pytest.mark.parametrize("bots", [2, 3, 7, 8, 9, 33])
def test_every_bot_but_the_champion_loses_one_match(bots):
    rounds = rounds_of(play(bots, at_random(bots), format="knockout")).begun
    losers = [bot for each in rounds for m in each for bot in m.bots if bot != m.winner]
    assert sorted([*losers, rounds[-1][0].winner]) == list(range(1, bots + 1))


@pytest.mark.parametrize(
    ("match", "winner", "decided_by", "games"),
    [
        (level, 1, "seed", [4, 2, 2, 2]),
        (lambda a, b, games: [(games // 2, 9), (games // 2, 10)], 2, "points", [4, 2, 2, 2]),
        (lambda a, b, games: [(2 * (games == 4), 9), (2, 0)], 2, "play-off", [4, 2]),
    ],
)
def test_a_tied_match_plays_on_and_always_ends(match, winner, decided_by, games):
    ((final,),) = rounds_of(play(2, match, format="knockout")).begun
    assert (final.winner, final.decided_by) == (winner, decided_by)
    assert [pairing.contests for pairing in final.pairings] == games


def with_broken(bots, broken):
    def match(a, b, games):
        best = min({a, b} - broken, default=None)
        return [(games * (bot == best), 0) for bot in (a, b)]

    return play(bots, match, broken, format="knockout")


def test_a_match_that_both_bots_forfeit_sends_neither_on():
    results = with_broken(4, {2, 3})
    assert opponents(results) == [[(1, 4), (2, 3)], [(1,)]]
    assert rounds_of(results).begun[0][1].decided_by == "forfeit"
    assert rounds_of(results).merits == {1: 2, 4: 0, 2: -1, 3: -1}
    assert len(results.pairings) == 2


def test_a_bracket_keeps_its_shape_where_nobody_is_left():
    assert opponents(with_broken(8, {1, 8, 4, 5}))[1:] == [[(), (2, 3)], [(2,)]]
    assert opponents(with_broken(8, {4, 5, 3, 6}))[1:] == [[(1,), (2,)], [(1, 2)]]


@pytest.mark.parametrize("bots", range(2, 8))
def test_a_bot_that_never_plays_ranks_last_whatever_its_byes(bots):
    for size in range(1, bots):
        for broken in map(set, combinations(range(1, bots + 1), size)):
            results = with_broken(bots, broken)
            merits, sound = rounds_of(results).merits, set(results.bots) - broken
            assert all(merits[bot] < merits[other] for bot in broken for other in sound)
            assert still_playing(results) == {min(sound)}


def test_a_stored_bracket_that_sent_a_forfeiting_bot_on_still_opens():
    tables = [((1, 4), 4, 1), ((2, 3), 4, 1), *[((2, 3), 2, 1)] * 3, ((1, 2), 4, 2)]
    pairings, scores = [], {}
    for id_, (table, games, round_) in enumerate(tables, 1):
        pairings.append(Pairing(id_, table, True, games, 0, 0, 1, b"", round_))
        scores |= {(id_, bot): Tally(games, games * (bot == 1)) for bot in table}
    results = Results(Conditions(format="knockout"), range(1, 5), pairings, lambda: scores)
    assert opponents(results) == [[(1, 4), (2, 3)], [(1, 2)]]
    assert next_pairings(results) == []


def test_points_decide_a_match_when_they_decide_the_ranks():
    results = play(2, lambda *_: [(3, 10), (1, 50)], format="knockout", rank_by="points")
    assert rounds_of(results).begun[0][0].winner == 2


def test_a_match_has_no_winner_until_all_its_games_are_in():
    results = play(2, top_seed_wins, format="knockout")
    results.scores()[1, 1], results.scores()[1, 2] = Tally(3, 3), Tally(3)
    ((final,),) = rounds_of(results).begun
    assert (final.finished, final.winner) == (False, None)


def test_a_bracket_that_does_not_follow_from_the_results_is_called_damaged():
    results = play(4, top_seed_wins, format="knockout")
    results.scores()[1, 1], results.scores()[1, 4] = Tally(4), Tally(4, 4)
    with pytest.raises(InputError, match="round 2 does not follow"):
        rounds_of(results)


def test_swiss_pairs_like_scores():
    first, second, third = opponents(play(8, top_seed_wins, format="swiss"))
    assert first == [(1, 5), (2, 6), (3, 7), (4, 8)]
    assert second == [(1, 2), (3, 4), (5, 6), (7, 8)]
    assert (third[0], third[-1]) == ((1, 3), (6, 8))


@pytest.mark.parametrize("bots", [*range(2, 13), 25])
def test_swiss_has_no_rematch_and_no_second_bye(bots):
    swiss = {"format": "swiss", "rounds": min(8, (bots + 1) // 2)}
    results = play(bots, at_random(bots), **swiss)
    rounds = opponents(results)
    for matches in rounds:
        assert sorted(bot for match in matches for bot in match) == list(results.bots)
    assert set(Counter(frozenset(match) for each in rounds for match in each).values()) == {1}
    assert sum(rounds_of(results).merits.values()) == len(rounds) * -(-bots // 2)
    assert opponents(play(bots, at_random(bots), **swiss)) == rounds


def test_the_swiss_bye_goes_to_the_lowest_bot_that_has_had_none():
    rounds = opponents(play(5, top_seed_wins, format="swiss", rounds=2))
    assert [matches[-1] for matches in rounds] == [(5,), (4,)]


@pytest.mark.parametrize("seed", range(10))
def test_swiss_plays_every_round_even_if_a_rematch_cannot_be_avoided(seed):
    rounds = opponents(play(6, at_random(seed), format="swiss", rounds=5))
    assert [len(matches) for matches in rounds] == [3] * 5


def test_the_games_of_later_rounds_are_counted_in_advance():
    for name, matches in ("swiss", 3 * 3), ("knockout", 6):
        results = play(7, top_seed_wins, format=name, rounds=3 if name == "swiss" else None)
        assert (
            contests_to_come(replace(results, pairings=results.pairings[:3])) == (matches - 3) * 4
        )


@pytest.mark.parametrize(
    ("conditions", "said"),
    [
        ({"format": "swiss", "rules": Rules(players=3)}, "is for two players"),
        ({"format": "knockout", "rules": Rules(players=4)}, "is for two players"),
        ({"format": "knockout", "rounds": 2}, "--rounds is for --format swiss"),
        ({"format": "swiss", "gauntlet": True}, "Leave out --gauntlet"),
        ({"format": "swiss", "rounds": 4}, "4 bots have all met after 3 rounds"),
        ({"format": "ladder"}, "must be round-robin, swiss or knockout"),
    ],
)
def test_options_that_do_not_fit_are_refused(conditions, said):
    with pytest.raises(InputError, match=said):
        play(4, top_seed_wins, **conditions)
