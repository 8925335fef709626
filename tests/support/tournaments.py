"""Write a tournament file from games played in this process, for tests of what reads one."""

import time

from upcard import FaultKind, IllegalMoveError
from upcard.bots import house_bot
from upcard.rules.deals import seed_from_text
from upcard.wire.bot_driver import BotDriver
from upcard.wire.table import Seat, Table
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import Entry, FaultRecord, Note
from upcard_referee.records.recording import Series
from upcard_referee.schedule.formats import all_seatings
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store, open_writer


def write_tournament(path, bots, *, seed="test", stop_after=None, **conditions):
    """`bots` maps names to Bot classes or house bots. `stop_after` leaves pairings unfinished."""
    conditions = Conditions(**{"games": 4, "deals": "paired", **conditions})
    classes = {
        id_: house_bot(bot) if isinstance(bot, str) else bot
        for id_, bot in enumerate(bots.values(), 1)
    }
    entries = [Entry(id_, name, "house", "simple") for id_, name in enumerate(bots, 1)]
    seatings = all_seatings(list(classes), conditions.rules.players)
    create_store(path, conditions, entries, seatings, seed_from_text(seed))
    with open_writer(path) as writer:
        for pairing in writer.pairings():
            for place in range(pairing.contests)[:stop_after]:
                writer.add_games(play_contest(pairing.contest(place), classes, conditions.rules))
        if stop_after is None:
            writer.publish_seed(1)
    return path


def stored_games(path):
    """What `upcard log --json` prints."""
    with open_store(path) as store:
        bots = store.bots()
        return [game_json(game, store.conditions.rules, bots) for game in store.games()]


def play_contest(contest, classes, rules):
    series = Series(contest, [])
    while not series.over:
        deal = contest.deal(len(series.games))
        seats = [Seat(index) for index in range(rules.players)]
        drivers = [BotDriver(classes[bot], rules) for bot in contest.bots]
        rng_seeds = [deal.rng_seed(seat.number) for seat in seats]
        table = Table(rules, seats, deal.first_dealer(rules.players), deal.deck, rng_seeds)
        faults, notes = [], []
        while seat := table.on_turn:
            driver = drivers[seat.number]
            place = len(table.game.hands) - 1, len(table.hand.moves), seat.number
            try:
                for notice in seat.take_notices():
                    driver.read(notice)
                table.play(*driver.decide(table.request(seat)))
            except Exception as error:
                illegal = isinstance(error, IllegalMoveError)
                kind = FaultKind.ILLEGAL_MOVE if illegal else FaultKind.ERROR
                faults.append(FaultRecord(seat.number, kind, str(error), f"Traceback\n{error!r}"))
                table.forfeit(faults)
            else:
                if note := driver.take_note():
                    notes.append(Note(*place, note))
        series.record(table.game, faults, notes, ended_at=time.time())
    return series.games
