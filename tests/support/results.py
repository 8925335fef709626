"""Write a tournament file of made-up results with no cards, for tests of what counts them."""

from upcard import FaultKind, Outcome
from upcard_referee.records.game import Entry, FaultRecord, GameRecord, SeatRecord
from upcard_referee.reports.standings.compute import standings
from upcard_referee.schedule.formats import all_seatings
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import PendingContests, create_store, open_writer

FORFEIT = None


def write_results(path, bots, play, *, seatings=None, **conditions):
    """`play(names, place)` gives each seat's total or FORFEIT, or None to end the pairing there.

    `bots` are names or entries, and their ids count from 1. The highest total wins.
    """
    conditions = Conditions(**{"games": 4, "deals": "paired", **conditions})
    entries = [
        bot if isinstance(bot, Entry) else Entry(id_, bot, "house", "simple")
        for id_, bot in enumerate(bots, 1)
    ]
    if seatings is None:
        seatings = all_seatings([entry.id for entry in entries], conditions.rules.players)
    create_store(path, conditions, entries, seatings, bytes(32))
    play_on(path, play)
    return path


def play_on(path, play):
    with open_writer(path) as writer:
        bots, done, games = writer.bots(), writer.contests_done(), []
        for pairing in writer.pairings():
            for place in range(done.get(pairing.id, 0), pairing.contests):
                contest = pairing.contest(place)
                totals = play([bots[bot].name for bot in contest.bots], place)
                if totals is None:
                    break
                games.append(made_up_game(contest, totals))
        writer.add_games(games)


def write_waiting(path):
    """A stopped run whose first game never ended, so that the three after it wait for it."""
    write_results(path, "ab", lambda *_: None, games=6)
    with open_writer(path) as writer, writer.transaction():
        (pairing,) = writer.pairings()
        pending = PendingContests(writer, pairing, 0)
        for place in 1, 2, 3:
            pending.add(place, [made_up_game(pairing.contest(place), [FORFEIT, 100])])
        pending.save()
    return path


def read_standings(path):
    with open_store(path) as store:
        return standings(store)


def in_order(*names):
    """A `play` in which earlier names always beat later ones."""
    return lambda seated, _: [len(names) - names.index(name) for name in seated]


def made_up_game(contest, totals):
    totals = list(totals)
    best = max((total for total in totals if total is not FORFEIT), default=-1)
    top = Outcome.WIN if totals.count(best) == 1 else Outcome.DRAW
    seats = []
    for bot, total in zip(contest.bots, totals, strict=True):
        outcome = top if total == best else Outcome.LOSS
        thinking = 10, 0.01 * bot, 0.002 * bot
        seats.append(SeatRecord(bot, outcome, outcome, 0, total or 0, 0, 0, 0, 0, 0, *thinking))
    faults = [
        FaultRecord(seat, FaultKind.CRASH, "exited with status [b]3")
        for seat, total in enumerate(totals)
        if total is FORFEIT
    ]
    head = contest.game_id(0, 1), contest.pairing.id, contest.number, contest.pair, contest.leg
    return GameRecord(*head, 0.0, 3, 20, b"", tuple(seats), tuple(faults))
