"""How well each format finds the true top eight of 120 bots, by simulation.

The real formats choose the pairings and the real rating fit ranks the bots. Only the games are
simulated: each is an independent draw with the chance that the bots' true ratings give.

    python -m benchmarks.formats [--trials N] [--only TEXT]
"""

import argparse
import random
from statistics import fmean, stdev

from benchmarks.coverage import stacked
from upcard_referee.schedule.formats import next_pairings, rounds_of
from upcard_referee.schedule.pairing import Pairing, Results, Tally
from upcard_referee.settings.conditions import Conditions
from upcard_referee.stats.ratings import fit_elo

BOTS, TOP = 120, 8
ELO_SPREAD = 150
"""The standard deviation of the true ratings."""

CASES = {
    "Round robin, 4 games a pairing": Conditions(games=4),
    "`--seatings 840`, 34 games": Conditions(games=34, seatings=840),
    "Swiss, 4 rounds of 120 games": Conditions(format="swiss", rounds=4, games=120),
    "Swiss, 7 rounds of 68 games": Conditions(format="swiss", rounds=7, games=68),
    "Swiss, 10 rounds of 48 games": Conditions(format="swiss", rounds=10, games=48),
    "Knock-out, 240 games a match": Conditions(format="knockout", games=240),
}


def play(conditions, ratings, rng, first_pairings):
    """Return the results of a simulated tournament."""
    pairings, scores = [], {}
    results = Results(conditions, range(BOTS), pairings, lambda: scores)
    new = first_pairings
    while new:
        for (a, b), games, round_, _ in new:
            id_ = len(pairings)
            pairings.append(Pairing(id_, (a, b), False, games, 0, 0, 0, b"", round_))
            chance = 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400))
            wins = sum(rng.random() < chance for _ in range(games))
            scores[id_, a], scores[id_, b] = Tally(games, wins), Tally(games, games - wins)
        new = next_pairings(results) if conditions.has_rounds else []
    return results


def rankings(results):
    """Return the bots as the standings order them, and as the matches that they won would."""
    matchups = []
    for pairing in results.pairings:
        wins = [results.scores()[pairing.id, bot].wins for bot in pairing.bots]
        games = pairing.contests
        matchups.append((pairing.bots, games, games, wins, [[wins[0], 0], [0, wins[1]]]))
    elo, merits = fit_elo(BOTS, stacked(matchups)).values, rounds_of(results).merits
    by_elo = sorted(results.bots, key=lambda bot: -elo[bot])
    by_matches = sorted(by_elo, key=lambda bot: -merits.get(bot, 0))
    return by_matches if results.conditions.format == "knockout" else by_elo, by_matches


def with_error(values):
    return f"{fmean(values):.2f} ± {1.96 * stdev(values) / len(values) ** 0.5:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--only", default="", help="the rows whose name has this text")
    arguments = parser.parse_args()
    print(
        "| Format | Games | Of the top 8, found | If ranked by match points | The best bot wins |"
    )
    print("|---|---|---|---|---|")
    for name, conditions in CASES.items():
        if arguments.only not in name:
            continue
        first_pairings = next_pairings(Results(conditions, range(BOTS)))
        games, found, by_points, best_won = [], [], [], []
        for trial in range(arguments.trials):
            rng = random.Random(trial)  # Every format gets the same fields, seeded at random.
            ratings = [rng.gauss(0, ELO_SPREAD) for _ in range(BOTS)]
            truth = sorted(range(BOTS), key=lambda bot: -ratings[bot])
            results = play(conditions, ratings, rng, first_pairings)
            ranked, by_matches = rankings(results)
            games.append(sum(pairing.contests for pairing in results.pairings))
            found.append(len({*ranked[:TOP]} & {*truth[:TOP]}))
            by_points.append(len({*by_matches[:TOP]} & {*truth[:TOP]}))
            best_won.append(ranked[0] == truth[0])
        cells = f"{fmean(games):,.0f}", with_error(found), with_error(by_points)
        if conditions.format != "swiss":
            cells = *cells[:2], ""
        print(f"| {name} | {' | '.join(cells)} | {fmean(best_won):.0%} |", flush=True)


if __name__ == "__main__":
    main()
