"""In-process Gin Rummy engines, each driven as fast as Python can. Imports are not timed."""

import json
import random
import sys
import time
from collections.abc import Callable

SECONDS = 3.0


def open_spiel() -> Callable[[], int]:
    import pyspiel

    game = pyspiel.load_game("gin_rummy")
    initial = game.new_initial_state()  # making one is slow, and cloning it is not
    bots = [pyspiel.make_simple_gin_rummy_bot(game.get_parameters(), seat) for seat in (0, 1)]
    steps = [bot.step for bot in bots]
    choose = random.Random(1).choice
    last_draw, knock = 53, 55  # actions: the 52 discards, the two draws, pass, knock, melds
    terminal = int(pyspiel.PlayerId.TERMINAL)

    def play_hand() -> int:
        """Returns its draws, discards and knocks. A knock and its discard are one decision."""
        state = initial.clone()
        on_turn, apply, legal = state.current_player, state.apply_action, state.legal_actions
        for bot in bots:
            bot.restart()
        decisions, knocked = 0, False
        while (seat := on_turn()) != terminal:
            action = steps[seat](state) if seat >= 0 else choose(legal())
            if seat >= 0 and not knocked:
                knocked = action == knock
                decisions += knocked or action <= last_draw
            apply(action)
        return decisions

    return play_hand


def rlcard() -> Callable[[], int]:
    from rlcard.games.gin_rummy.game import GinRummyGame
    from rlcard.games.gin_rummy.utils.action_event import (
        DeclareDeadHandAction,
        GinAction,
        KnockAction,
        ScoreNorthPlayerAction,
        ScoreSouthPlayerAction,
    )

    game, choose = GinRummyGame(), random.Random(1).choice
    bookkeeping = DeclareDeadHandAction, ScoreNorthPlayerAction, ScoreSouthPlayerAction

    def play_hand() -> int:
        """The bare game, with no observations encoded, and a bot that costs next to nothing."""
        game.init_game()
        decisions = 0
        while not game.is_over():
            actions = game.judge.get_legal_actions()
            knocks = [each for each in actions if isinstance(each, GinAction | KnockAction)]
            moves = [each for each in actions if not isinstance(each, bookkeeping)]
            game.step(choose(knocks or moves or actions))
            decisions += bool(moves)
        return decisions

    return play_hand


def main(name: str) -> None:
    play_hand = {"open_spiel": open_spiel, "rlcard": rlcard}[name]()
    hands = decisions = 0
    began, cpu = time.perf_counter(), time.process_time()
    while time.perf_counter() - began < SECONDS:
        decisions += play_hand()
        hands += 1
    wall, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(json.dumps({"decisions": decisions, "hands": hands, "wall": wall, "cpu": cpu}))


if __name__ == "__main__":
    main(sys.argv[1])
