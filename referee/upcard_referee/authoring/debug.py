"""`upcard debug`: replay a stored game to a bot that runs in this process.

The bot is asked for each decision of one seat, and the stored move is played whatever it answers.
"""

import faulthandler
import pdb
import re
import time
import traceback
from bdb import BdbQuit
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from upcard import Bot, Cards, IllegalMoveError, View, best_melds
from upcard.bot import overrides
from upcard.bots import house_bot
from upcard.client.loading import LoadError, bot_traceback
from upcard.rules.masks import NAMES, NO_CARD
from upcard.rules.moves import ASK_DISCARD, DISCARD, DRAW, KNOCK, PASS, TAKE
from upcard.wire.bot_driver import Answer, BotDriver, decide_all, to_answer
from upcard.wire.table import Seat
from upcard_referee.bots.program import Program, program_in_place
from upcard_referee.bots.spec import parse_bot, settings_of, with_defaults
from upcard_referee.errors import InputError, InterruptedRunError
from upcard_referee.host.preparation import load_here
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.replay import Turn, damage_named, turns
from upcard_referee.reports.log.records import seat_index, stored_game
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.text import lines, one_line, plural


class MoveNumber(NamedTuple):
    """A hand and a move in it, counted from 1. Each pass, draw and discard is one move."""

    hand: int
    move: int

    def __str__(self) -> str:
        return f"hand {self.hand}, move {self.move}"


class Decision(NamedTuple):
    at: MoveNumber
    view: View
    played: tuple[int, int] | None
    """The stored action and card. None where the bot forfeited instead."""
    answer: Answer
    note: str
    seconds: float

    @property
    def differs(self) -> bool:
        if self.played is None:
            return False
        action, card = self.played
        return action != self.answer[0] or (action >= DISCARD and card != self.answer[1])


@dataclass
class BotError(Exception):
    """The bot raised, was interrupted, or chose an illegal move."""

    error: BaseException
    at: MoveNumber | None
    """The move at which it failed, or None if the game was over."""
    view: View | None
    """What it was deciding on, or None if it failed in a callback."""


class Replay:
    def __init__(
        self, game: GameRecord, conditions: Conditions, seat: int, bot_class: type[Bot]
    ) -> None:
        self._game, self._seat = game, Seat(seat)
        self._seconds_left = conditions.game_time
        self._rules = rules = conditions.rules
        self._driver = BotDriver(bot_class, rules, conditions.move_time, conditions.game_time)
        self._seats = [self._seat if at == seat else Seat(at) for at in range(rules.players)]

    def decisions(self, stop_at: MoveNumber | None = None) -> Iterator[Decision]:
        """Yield the bot's decisions in order, and open pdb at `stop_at`.

        Raises BotError if the bot fails, and BdbQuit if the user quits the debugger.
        """
        at_fault = any(fault.seat == self._seat.number for fault in self._game.faults)
        for turn in turns(self._game, self._rules, self._seats):
            if turn.seat is self._seat and (turn.played or at_fault):
                yield self._ask(turn, stop_at)
        try:
            self._read_notices()
        except _FROM_THE_BOT as error:
            raise _unless_quit(error, None, None) from None

    def _ask(self, turn: Turn, stop_at: MoveNumber | None) -> Decision:
        at = MoveNumber(turn.hand + 1, turn.move + 1)
        driver, request, view = self._driver, turn.table.request(self._seat), None
        began = time.perf_counter()
        try:
            self._read_notices()
            view = driver.view(request, self._seconds_left)
            if at == stop_at:
                choice = _step_into(driver.bot, view, request[0])
            else:
                (choice,) = decide_all(driver.bot_class, [(driver.bot, view)])
            seconds = time.perf_counter() - began
            answer = to_answer(choice, request[0])
            turn.table.hand.copy().play(*answer)  # This raises if the move is illegal.
        except _FROM_THE_BOT as error:
            raise _unless_quit(error, at, view) from None
        if self._seconds_left is not None:
            # Charge the game's mean time for a decision rather than the time just taken, so
            # that a pause at a breakpoint does not change how the bot plays.
            record = self._game.seats[self._seat.number]
            self._seconds_left -= record.thinking / max(record.answers, 1)
        return Decision(at, view, turn.played, answer, driver.take_note(), seconds)

    def _read_notices(self) -> None:
        for notice in self._seat.take_notices():
            self._driver.read(notice)


_FROM_THE_BOT = (Exception, SystemExit, KeyboardInterrupt)


def _unless_quit(error: BaseException, at: MoveNumber | None, view: View | None) -> BaseException:
    return BdbQuit() if quit_debugger(error) else BotError(error, at, view)


def quit_debugger(error: BaseException | None) -> bool:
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


def _step_into(bot: Bot, view: View, ask: int) -> object:
    debugger = _Stepper()
    choice: object
    if overrides(type(bot), "decide_batch"):
        choice = next(iter(debugger.runcall(bot.decide_batch, [(bot, view)]) or ()), None)
    else:
        choice = debugger.runcall(bot.discard if ask == ASK_DISCARD else bot.draw, view)
    if debugger.user_quit:
        raise BdbQuit
    return choice


def choose_seat(bot: Entry, game: GameRecord, seated: Sequence[Entry], given: str | None) -> int:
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


def parse_move_number(given: str) -> MoveNumber:
    match = re.fullmatch(r"(?i)\s*(?:hand\s*)?(\d{1,6})[:., ]+(?:move\s*)?(\d{1,6})\s*", given)
    if not match:
        raise InputError(f"--at takes HAND:MOVE, such as 3:12, and not {given[:40]!r}.")
    return MoveNumber(int(match[1]), int(match[2]))


def python_program(bot: Entry) -> Program:
    program = program_in_place(bot)
    if program.command or bot.kind == "remote":
        raise InputError(
            f"Only a Python bot can run in this process, and {bot.name} is remote or has a "
            "command. Give a .py file, or read the game with `upcard log`."
        )
    return program


def with_stored_parameters(bot: Entry, seated: Entry) -> Entry:
    """Give the bot the class and parameters that it had in the game, except those given now."""
    same_bot = bot.kind == seated.kind and Path(bot.source).name == Path(seated.source).name
    return with_defaults(bot, seated) if same_bot else bot


DIFFERENCES_SHOWN = 10


def debug_game(
    path: Path, game_id: int, bot: str, *, seat: str | None, at: str | None, post_mortem: bool
) -> bool:
    """Replay one game to a bot. Return True if the bot made no fault."""
    entry = parse_bot(bot)
    program = python_program(entry)
    with open_store(path) as store:
        conditions, game, bots = store.conditions, stored_game(store, game_id), store.bots()
    seated = [bots[each.bot] for each in game.seats]
    index = choose_seat(entry, game, seated, seat)
    stop_at = None if at is None else parse_move_number(at)
    _check_game(game, conditions, index, stop_at)

    _say(f"Game {game.id}: {entry.name} takes seat {index}, which was {seated[index].name}'s.")
    program = replace(program, entry=with_stored_parameters(entry, seated[index]))
    if settings_of(program.entry) != settings_of(entry):
        _say(f"It plays with {','.join(settings_of(program.entry))}.")
    for fault in game.faults:
        name = seated[fault.seat].name
        _say(f"In the game, {name} forfeited ({fault.kind}): {fault.message}".removesuffix(": "))
        if fault.seat == index and fault.kind == "timeout":
            _say("If it hangs again, Ctrl-C shows where.")
    with suppress(OSError):  # It fails if stderr is not a real file.
        faulthandler.enable(all_threads=False)
    with suppress(BdbQuit), chdir(Path.cwd()):  # Loading a folder's bot changes into its folder.
        bot_class = _load(program, post_mortem=post_mortem)
        if bot_class is None:
            return False
        if not game.hands:
            _say(f"No cards were dealt, so there is nothing to replay. {entry.name} loads well.")
            return True
        replay = partial(Replay, game, conditions, index, bot_class)
        try:
            _compare(entry.name, replay(), stop_at, conditions.move_time)
        except BotError as failure:
            _print_failure(entry.name, failure)
            if post_mortem:
                _open_debugger(failure, replay)
            else:
                _say("Add --pdb to open the debugger there.")
            if isinstance(failure.error, KeyboardInterrupt):
                raise InterruptedRunError("Interrupted.") from None
            return False
    return True


def _check_game(
    game: GameRecord, conditions: Conditions, seat: int, stop_at: MoveNumber | None
) -> None:
    """Replay to a house bot, to find a damaged game or a wrong --at before user code runs."""
    with damage_named(game):
        replay = Replay(game, conditions, seat, house_bot("simple")) if game.hands else None
        numbers = [each.at for each in replay.decisions()] if replay else []
    if stop_at and stop_at not in numbers:
        moves = ", ".join(str(each.move) for each in numbers if each.hand == stop_at.hand)
        known = f"The game has {plural(game.hand_count, 'hand')}."
        raise InputError(
            f"Seat {seat} had no decision at {stop_at}. "
            + (f"Its moves in that hand are {moves}." if moves else known)
        )


def _load(program: Program, *, post_mortem: bool) -> type[Bot] | None:
    try:
        return load_here(program, _say)
    except LoadError as error:
        if quit_debugger(error.__cause__):
            raise BdbQuit from None
        print(f"\n{one_line(program.entry.name)} cannot start:\n{lines(str(error))}", flush=True)
        if post_mortem and error.__cause__:
            pdb.post_mortem(error.__cause__.__traceback__)
        return None


def _compare(name: str, replay: Replay, stop_at: MoveNumber | None, move_time: float) -> None:
    compared, differences = 0, []
    for decision in replay.decisions(stop_at):
        if decision.played is None:
            _print_decision(decision, "forfeited")
            slow = f" It took {decision.seconds:.2f} s, and the move time was {move_time:g} s."
            _say(f"  That is legal.{slow if decision.seconds > move_time / 2 else ''}")
            continue
        compared += 1
        if decision.differs:
            differences.append(decision.at)
            if len(differences) <= DIFFERENCES_SHOWN:
                _print_decision(decision, _move(*decision.played, decision.view, past=True))
    print()
    if not differences:
        _say(f"{name} plays as in the game, through {plural(compared, 'decision')}.")
        return
    shown = f" The first {DIFFERENCES_SHOWN} are above." * (len(differences) > DIFFERENCES_SHOWN)
    _say(f"{name} plays {len(differences)} of {plural(compared, 'decision')} differently.{shown}")
    _say("To step through the first, add --at {}:{}".format(*differences[0]))


def _print_decision(decision: Decision, then: str) -> None:
    print()
    _say(f"{str(decision.at).capitalize()}: {_position(decision.view)}")
    _say(f"  Then: {then}")
    note = f'  "{decision.note}"' if decision.note else ""
    _say(f"  Now:  {_move(*decision.answer[:2], decision.view, past=False)}{note}")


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
        print(lines(bot_traceback(_without_our_frames(failure.error))), end="", flush=True)


def _open_debugger(failure: BotError, replay: Callable[[], Replay]) -> None:
    if not isinstance(failure.error, IllegalMoveError):
        pdb.post_mortem(failure.error.__traceback__)
        return
    # The call that chose the move has returned, so play the game again up to that call.
    with suppress(BotError, BdbQuit):
        for decision in replay().decisions(failure.at):
            if decision.at == failure.at:
                break


def _without_our_frames(error: BaseException) -> BaseException:
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__") in _OUR_MODULES:
        frames = frames.tb_next
    return error.with_traceback(frames)


_OUR_MODULES = (Replay.__module__, "bdb")


def _position(view: View) -> str:
    melds = best_melds(view.hand)
    unmelded = view.hand - Cards(card for meld in melds for card in meld)
    holding = " ".join([*(f"[{meld}]" for meld in melds), str(unmelded)]).strip()
    pile = f"just picked up {view.drawn}" if view.drawn else f"top discard {view.top_discard}"
    return f"holding {holding}; {pile}; {view.stock_size} in the stock"


def _move(action: int, card: int, view: View, *, past: bool) -> str:
    if action == KNOCK and card == NO_CARD:
        return "declared big gin" if past else "declares big gin"
    then, now = {
        PASS: ("passed", "passes"),
        TAKE: (f"took {view.top_discard}", f"takes {view.top_discard}"),
        DRAW: ("drew from the stock", "draws from the stock"),
        DISCARD: ("discarded", "discards"),
        KNOCK: ("knocked with", "knocks with"),
    }[action]
    return (then if past else now) + (f" {NAMES[card]}" if action >= DISCARD else "")


def _say(line: str) -> None:
    """Print a line and flush it, since the bot may hang or crash the process next."""
    print(one_line(line), flush=True)
