"""Every check, in order, with its rules and its advice."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

from upcard import FaultKind, Rules
from upcard.rules.settings import PRESETS
from upcard_referee.authoring.check import checks
from upcard_referee.authoring.check.harness import Harness

_ONE_HAND = Rules(target=1, big_gin_bonus=31)
_GIN_ONLY = Rules(knock_limit=0)
_ORDINARY = "These are ordinary games. For their rules, see"

FAULT_ADVICE = {
    FaultKind.ILLEGAL_MOVE: "Make only legal moves: see legal_discards and legal_knocks.",
    FaultKind.TIMEOUT: "Answer every request, within the move time.",
    FaultKind.PROTOCOL: "Send one Hello, and then Answers: equally long lists, with the ids sent.",
}
"""This advice comes first, as a fault may have nothing to do with the check that found it."""
PYTHON_FAULT_ADVICE = {
    FaultKind.ILLEGAL_MOVE: "draw returns Pile.STOCK or Pile.DISCARD. discard returns a Card of "
    "view.legal_discards, or Knock(card) with one of view.legal_knocks.",
    FaultKind.TIMEOUT: "Look for a loop that never ends, or for slow work that belongs in setup.",
    FaultKind.NO_START: "The file and its setup must run without an error, and within the start "
    'time. Put your own trials under `if __name__ == "__main__":`.',
}
GAME_END_ADVICE = (
    "Answer ASK_NOTHING with ACTION_PASS and keep the stream open: only Goodbye ends it. "
    "A game may end before the bot's first turn."
)

_ADAPTER_ADVICE = {
    "lines": {
        FaultKind.NO_START: "Build the bot first, and check the command in bot.toml, where a "
        "program in the bot's folder needs ./ before its name. The bot counts as started once it "
        'reads its first line from stdin. That line has no key "ask", and needs no answer.',
        FaultKind.TIMEOUT: 'Answer every line that has the key "ask" with one move and a newline, '
        "and then flush stdout.",
        FaultKind.ILLEGAL_MOVE: 'Print only moves from "legal", and only after a line that has '
        'the key "ask". Send everything else to stderr.',
        FaultKind.CRASH: "Read stdin to its end, through many games, and ignore any line that has "
        'no key "ask".',
    },
    "eaai": {
        FaultKind.NO_START: "Give a folder with the sources of the player and of the framework. "
        "`java` must be a JDK, version 11 or later.",
        FaultKind.TIMEOUT: "If the player only needs more time, raise --move-time.",
        FaultKind.ERROR: "An EAAI bot is written for one set of rules. Check it with --rules eaai.",
    },
}
"""For a bot that plays through an adapter, and so never sees the gRPC protocol."""


def adapter_advice(protocol: str, fault: FaultKind) -> str:
    return _ADAPTER_ADVICE[protocol].get(fault, "docs/adapters.md describes what the bot is told.")


class Check(NamedTuple):
    name: str
    run: Callable[[Harness], Awaitable[str]]
    advice: str
    rules: Rules = _ONE_HAND
    """Checks in a row that have the same rules share a process."""
    required: bool = True
    """If this is False, a fault is only a warning."""
    game_clock: bool = False
    handled_by_sdk: bool = False
    """If so, a Python bot that fails here has an ordinary bug, and the advice would mislead."""

    def advice_on(self, fault: FaultKind, *, python: bool) -> str:
        general = (PYTHON_FAULT_ADVICE if python else FAULT_ADVICE).get(fault, "")
        if python and self.handled_by_sdk:
            return general or "This can happen in any game. Mend it, and check again."
        return f"{general} {self.advice}".strip()


CHECKS = [
    Check(
        "start",
        checks.start,
        "A bot must dial UPCARD_ADDRESS and send Hello, with version 1 and UPCARD_TOKEN. Install "
        "what it needs in its own folder. If it reads stdin and prints its moves, add "
        'protocol = "lines" to its bot.toml.',
        handled_by_sdk=True,
    ),
    Check(
        "opening offer",
        checks.opening_offer,
        "The first up-card is taken or passed, never drawn past. Then discard one of "
        "legal_discards, which leaves out a card just taken.",
        handled_by_sdk=True,
    ),
    Check(
        "forced draw",
        checks.forced_draw,
        "If all pass the up-card, the referee draws for the first seat, which is then asked to "
        "discard. Do not count on a draw before each discard.",
    ),
    Check(
        "big gin",
        checks.big_gin,
        "With every card melded there is no deadwood to discard. Big gin is a knock with no card: "
        "Knock(None), or card 52, which is bit 52 of legal_knocks.",
    ),
    Check("farewell", checks.game_end, GAME_END_ADVICE, handled_by_sdk=True),
    Check(
        "forfeit",
        checks.forfeit,
        "A forfeit can end a hand at any point, with no knocker and no cards shown.",
    ),
    Check(
        "called off",
        checks.cancelled_game,
        "A game that is called off ends with a GameEnd whose lists are empty, perhaps with no "
        "notice before it.",
        handled_by_sdk=True,
    ),
    Check(
        "batches",
        checks.batches,
        "Answer every request of a batch, and keep each game's state apart: on `self` in Python, "
        "or by table number. Hello.tables can limit the games at once.",
    ),
    Check(
        "long batch",
        checks.long_batch,
        "Send the answers that are ready well within the move time, not all at the batch's end.",
        required=False,
    ),
    Check(
        "goodbye",
        checks.goodbye,
        "Exit with code 0 after Goodbye, and handle the end of every game without an error.",
        required=False,
    ),
    Check(
        "restart",
        checks.restart,
        "A new process is asked a game's earlier requests again, and the earlier moves stand "
        "whatever it answers. Learn its own moves from `seen` or on_move, not from its answers.",
    ),
    Check(
        "unknown fields",
        checks.unknown_things,
        "Skip any field, message or notice that the bot does not know. Later referees add them.",
        handled_by_sdk=True,
    ),
    Check(
        "reconnect",
        checks.reconnect,
        "This matters only to a bot that plays from another machine. On UNAVAILABLE, dial again "
        "with the last Welcome's session in Hello, and answer the batch that is sent again.",
        required=False,
    ),
    Check(
        "wall",
        checks.wall,
        "When two cards are left in the stock, the hand ends with no knocker and no cards shown. "
        "In this check only gin may knock.",
        _GIN_ONLY,
    ),
    Check(
        "house rules",
        checks.wall,
        "In this check the wall ends in a showdown with no knocker, only gin may knock, and "
        "there is a game clock.",
        replace(_GIN_ONLY, wall="showdown", best_of=3),
        game_clock=True,
    ),
    *(
        Check(name, checks.whole_games, f"{_ORDINARY} `upcard rules --rules {name}`.", rules)
        for name, rules in PRESETS.items()
    ),
    *(
        Check(
            f"{rules.players} players",
            checks.whole_games,
            f"Seats run from 0 to {rules.players - 1}, and a hand has {rules.hand_size} cards. "
            "Lists by seat grow with the table.",
            rules,
        )
        for rules in (Rules(players=3), Rules(players=4))
    ),
]


def checks_for(rules: Rules | None) -> list[Check]:
    """Return every check, or only those that suit a bot that is written for these rules."""
    if rules is None:
        return CHECKS
    own = Check("chosen rules", checks.whole_games, "These are ordinary games.", rules)
    if rules.players == 2:
        return [*(check for check in CHECKS if check.run is not checks.whole_games), own]
    # The stacked decks of the other checks are for two seats.
    start, goodbye = (check for check in CHECKS if check.run in (checks.start, checks.goodbye))
    return [start._replace(rules=rules), own, goodbye._replace(rules=rules)]
