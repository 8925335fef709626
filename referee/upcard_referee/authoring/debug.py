"""`upcard debug`: replay a stored game to a bot that runs in this process.

The bot is asked for each decision of one seat, and the stored move is played whatever it answers.
"""

import faulthandler
import pdb
import re
import time
import traceback
from bdb import BdbQuit
from collections.abc import Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from upcard import Bot, Cards, IllegalMoveError, Rules, View, best_melds
from upcard.bot import overrides
from upcard.client.loading import LoadError, bot_traceback
from upcard.rules.masks import NAMES, NO_CARD
from upcard.rules.moves import DISCARD, KNOCK, PASS, TAKE
from upcard.wire.bot_driver import BotDriver, decide_all, to_answer
from upcard.wire.table import Seat
from upcard_referee.bots.program import program_in_place
from upcard_referee.bots.spec import parse_bot, settings_of, with_defaults
from upcard_referee.errors import InputError, InterruptedRunError
from upcard_referee.host.preparation import load_here
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.replay import Turn, damage_named, turns
from upcard_referee.reports.log.records import seat_index, stored_game
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.text import lines, one_line, plural

DIFFERENCES_SHOWN = 10


class MoveNumber(NamedTuple):
    """A hand and a move in it, counted from 1. Each pass, draw and discard is one move."""

    hand: int
    move: int

    def __str__(self) -> str:
        return f"hand {self.hand}, move {self.move}"


class Decision(NamedTuple):
    at: MoveNumber
    view: View
    then: str | None
    """The stored move. None where the bot forfeited instead."""
    now: str
    """The move that the bot chooses now, with its note."""
    differs: bool
    seconds: float


@dataclass
class BotError(Exception):
    """The bot raised, was interrupted, or chose an illegal move."""

    error: BaseException
    at: MoveNumber | None
    """The move at which it failed, or None if the game was over."""
    view: View | None
    """What it was deciding on, or None if it failed in a callback."""


def _decisions(
    game: GameRecord, conditions: Conditions, seat: int, bot: type[Bot], stop_at: MoveNumber | None
) -> Iterator[Decision]:
    """Yield the bot's decisions in order, and open pdb at `stop_at`.

    Raises BotError if the bot fails, and BdbQuit if the user quits the debugger.
    """
    rules, seconds_left = conditions.rules, conditions.game_time
    driver = BotDriver(bot, rules, conditions.move_time, conditions.game_time)
    seats = [Seat(number) for number in range(rules.players)]
    at = view = None
    try:
        for at, turn in _own_turns(game, rules, seats, seat):
            request, view, began = turn.table.request(seats[seat]), None, time.perf_counter()
            for notice in seats[seat].take_notices():
                driver.read(notice)
            view = driver.view(request, seconds_left)
            if at == stop_at:
                choice = _step_into(driver.bot, view)
            else:
                (choice,) = decide_all(bot, [(driver.bot, view)])
            seconds = time.perf_counter() - began
            action, card, melds = to_answer(choice, request[0])
            turn.table.hand.copy().play(action, card, melds)  # This raises if the move is illegal.
            if seconds_left is not None:
                # Charge the game's mean time for a decision rather than the time just taken, so
                # that a pause at a breakpoint does not change how the bot plays.
                seconds_left -= game.seats[seat].thinking / max(game.seats[seat].answers, 1)
            then = _move(*turn.played, view)[0] if turn.played else None
            past, now = _move(action, card, view)
            if note := driver.take_note():
                now += f'  "{note}"'
            yield Decision(at, view, then, now, past != then, seconds)
        at = view = None
        for notice in seats[seat].take_notices():
            driver.read(notice)
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        raise (BdbQuit() if _is_quit(error) else BotError(error, at, view)) from None


def _own_turns(
    game: GameRecord, rules: Rules, seats: Sequence[Seat], seat: int
) -> Iterator[tuple[MoveNumber, Turn]]:
    at_fault = any(fault.seat == seat for fault in game.faults)
    for turn in turns(game, rules, seats):
        if turn.seat is seats[seat] and (turn.played or at_fault):
            yield MoveNumber(turn.hand + 1, turn.move + 1), turn


def _is_quit(error: BaseException | None) -> bool:
    """Return True if the error means that the user quit the debugger.

    From Python 3.14, quitting at a `breakpoint()` raises SystemExit from inside pdb.
    """
    if isinstance(error, SystemExit):
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        return frame.f_globals is vars(pdb)
    return isinstance(error, BdbQuit)


class _Stepper(pdb.Pdb):
    """A debugger that records whether the user quit, which `runcall` does not report."""

    user_quit = False

    def set_quit(self) -> None:
        self.user_quit = True
        super().set_quit()


def _step_into(bot: Bot, view: View) -> object:
    debugger = _Stepper()
    choice: object
    if overrides(type(bot), "decide_batch"):
        choice = next(iter(debugger.runcall(bot.decide_batch, [(bot, view)]) or ()), None)
    else:
        choice = debugger.runcall(bot.draw if view.drawn is None else bot.discard, view)
    if debugger.user_quit:
        raise BdbQuit
    return choice


def _choose_seat(bot: Entry, game: GameRecord, seated: Sequence[Entry], given: str | None) -> int:
    """Return the seat named by --seat, or else guess which seat was the bot's.

    The guess applies each test below in turn, until only one seat is left.
    """
    if given is not None:
        return seat_index(given, [each.name for each in seated])
    # A download from an arena has digests and fault messages only for the entrant who made it.
    at_fault = {fault.seat for fault in game.faults if fault.message}
    seats = list(range(len(seated)))
    for clue in (
        [each.name.casefold() == bot.name.casefold() for each in seated],
        [each.source == bot.source for each in seated],
        [each.source == bot.source and settings_of(each) == settings_of(bot) for each in seated],
        [each.kind != "house" for each in seated],
        [bool(each.digest) for each in seated],
        [seat in at_fault for seat in range(len(seated))],
    ):
        fitting = [seat for seat in seats if clue[seat]]
        if len(fitting) == 1:
            return fitting[0]
        seats = fitting or seats
    names = ", ".join(each.name for each in seated)
    raise InputError(f"Whose seat should {bot.name} take? Add --seat with one of: {names}.")


def debug_game(
    path: Path, game_id: int, bot: str, *, seat: str | None, at: str | None, post_mortem: bool
) -> bool:
    """Replay one game to a bot. Return True if the bot made no fault."""
    entry = parse_bot(bot)
    program = program_in_place(entry)
    if program.command or entry.kind == "remote":
        raise InputError(
            f"Only a Python bot can run in this process, and {entry.name} is remote or has a "
            "command. Give a .py file, or read the game with `upcard log`."
        )
    with open_store(path) as store:
        conditions, game, bots = store.conditions, stored_game(store, game_id), store.bots()
    seated = [bots[each.bot] for each in game.seats]
    index = _choose_seat(entry, game, seated, seat)
    with damage_named(game):  # Find a damaged game or a wrong --at before the user's code runs.
        seats = [Seat(number) for number in range(len(seated))]
        numbers = [number for number, _ in _own_turns(game, conditions.rules, seats, index)]
    stop_at = None if at is None else _checked_move_number(at, numbers, game, index)

    name, earlier = entry.name, seated[index]
    _say(f"Game {game.id}: {name} takes seat {index}, which was {earlier.name}'s.")
    if entry.kind == earlier.kind and Path(entry.source).name == Path(earlier.source).name:
        # It has the class and parameters that it had in the game, except those given now.
        program = replace(program, entry=with_defaults(entry, earlier))
    if settings_of(program.entry) != settings_of(entry):
        _say(f"It plays with {','.join(settings_of(program.entry))}.")
    for fault in game.faults:
        who = seated[fault.seat].name
        _say(f"In the game, {who} forfeited ({fault.kind}): {fault.message}".removesuffix(": "))
        if fault.seat == index and fault.kind == "timeout":
            _say("If it hangs again, Ctrl-C shows where.")
    with suppress(OSError):  # It fails if stderr is not a real file.
        faulthandler.enable(all_threads=False)
    with suppress(BdbQuit), chdir(Path.cwd()):  # Loading a folder's bot changes into its folder.
        try:
            replay = partial(_decisions, game, conditions, index, load_here(program, _say))
            if game.hands:
                _compare(name, replay(stop_at), conditions.move_time)
            else:
                _say(f"No cards were dealt, so there is nothing to replay. {name} loads well.")
        except LoadError as error:
            if _is_quit(error.__cause__):
                return True
            print(f"\n{one_line(name)} cannot start:\n{lines(str(error))}", flush=True)
            if post_mortem and error.__cause__:
                pdb.post_mortem(error.__cause__.__traceback__)
            return False
        except BotError as failure:
            _print_failure(name, failure)
            if post_mortem:
                _open_debugger(failure, replay(failure.at))
            else:
                _say("Add --pdb to open the debugger there.")
            if isinstance(failure.error, KeyboardInterrupt):
                raise InterruptedRunError("Interrupted.") from None
            return False
    return True


def _checked_move_number(
    given: str, numbers: Sequence[MoveNumber], game: GameRecord, seat: int
) -> MoveNumber:
    match = re.fullmatch(r"(?i)\s*(?:hand\s*)?(\d{1,6})[:., ]+(?:move\s*)?(\d{1,6})\s*", given)
    if not match:
        raise InputError(f"--at takes HAND:MOVE, such as 3:12, and not {given[:40]!r}.")
    if (at := MoveNumber(int(match[1]), int(match[2]))) in numbers:
        return at
    known = f"The game has {plural(game.hand_count, 'hand')}."
    if moves := ", ".join(str(each.move) for each in numbers if each.hand == at.hand):
        known = f"Its moves in that hand are {moves}."
    raise InputError(f"Seat {seat} had no decision at {at}. {known}")


def _compare(name: str, decisions: Iterator[Decision], move_time: float) -> None:
    compared, differences = 0, list[MoveNumber]()
    for at, view, then, now, differs, seconds in decisions:
        if not then or (differs and len(differences) < DIFFERENCES_SHOWN):
            print()
            _say(f"{str(at).capitalize()}: {_position(view)}")
            _say(f"  Then: {then or 'forfeited'}")
            _say(f"  Now:  {now}")
        if not then:
            slow = f" It took {seconds:.2f} s, and the move time was {move_time:g} s."
            _say(f"  That is legal.{slow if seconds > move_time / 2 else ''}")
            continue
        compared += 1
        if differs:
            differences.append(at)
    print()
    if not differences:
        _say(f"{name} plays as in the game, through {plural(compared, 'decision')}.")
        return
    shown = f" The first {DIFFERENCES_SHOWN} are above." * (len(differences) > DIFFERENCES_SHOWN)
    _say(f"{name} plays {len(differences)} of {plural(compared, 'decision')} differently.{shown}")
    _say("To step through the first, add --at {}:{}".format(*differences[0]))


def _print_failure(name: str, failure: BotError) -> None:
    print()
    where = str(failure.at or "at the end of the game").capitalize()
    _say(f"{where}: {_position(failure.view) if failure.view else 'in a callback'}")
    if isinstance(failure.error, IllegalMoveError):
        _say(f"{name} {failure.error}.")
        if failure.view and failure.view.drawn:
            _say(f"  Legal discards: {failure.view.legal_discards}")
            _say(f"  Legal knocks:   {failure.view.legal_knocks or 'none'}")
    else:
        ours, frames = (__name__, "bdb"), failure.error.__traceback__
        while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__") in ours:
            frames = frames.tb_next
        print(lines(bot_traceback(failure.error.with_traceback(frames))), end="", flush=True)


def _open_debugger(failure: BotError, again: Iterator[Decision]) -> None:
    if not isinstance(failure.error, IllegalMoveError):
        pdb.post_mortem(failure.error.__traceback__)
        return
    # The call that chose the move has returned, so play the game again up to that call.
    with suppress(BotError, BdbQuit):
        for decision in again:
            if decision.at == failure.at:
                break


def _position(view: View) -> str:
    melds = best_melds(view.hand)
    unmelded = view.hand - Cards(card for meld in melds for card in meld)
    holding = " ".join([*(f"[{meld}]" for meld in melds), str(unmelded)]).strip()
    pile = f"just picked up {view.drawn}" if view.drawn else f"top discard {view.top_discard}"
    return f"holding {holding}; {pile}; {view.stock_size} in the stock"


def _move(action: int, card: int, view: View) -> tuple[str, str]:
    """Describe a move in the past tense, and in the present."""
    if action == KNOCK and card == NO_CARD:
        return "declared big gin", "declares big gin"
    if action == DISCARD:
        return f"discarded {NAMES[card]}", f"discards {NAMES[card]}"
    if action == KNOCK:
        return f"knocked with {NAMES[card]}", f"knocks with {NAMES[card]}"
    if action == TAKE:
        return f"took {view.top_discard}", f"takes {view.top_discard}"
    return (
        ("passed", "passes") if action == PASS else ("drew from the stock", "draws from the stock")
    )


def _say(line: str) -> None:
    """Print a line and flush it, since the bot may hang or crash the process next."""
    print(one_line(line), flush=True)
