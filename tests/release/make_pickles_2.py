"""Write pickles-2/, which holds what users could pickle with release 2. Run it with release 2."""

import pickle
from pathlib import Path

import upcard
import upcard.env

STORED = Path(__file__).with_name("pickles-2")


def make():
    """Return objects that every release makes alike."""
    state, bot = upcard.State("oklahoma", seed=2), upcard.bots.Expert()
    while not state.hand_ends or len(state.view().moves) < 9:
        view = state.view()
        state.apply(bot.draw(view) if view.drawn is None else bot.discard(view))
    view = state.view()
    values = [view, view.hand, view.top_discard, view.rules, state.layout(), state.hand_ends]
    return values, state, upcard.env.VectorEnv(2, "expert", rules="eaai", episode="game")


def make_bots():
    """Return the house bots' classes, and an expert with the view at which it has just drawn."""
    view, expert = make()[0][0], upcard.bots.Expert()
    expert.draw(view)
    return [getattr(upcard.bots, name) for name in upcard.bots.__all__], expert, view


if __name__ == "__main__":
    for protocol in 2, 4:
        path = STORED / f"protocol-{protocol}.pickle"
        path.write_bytes(pickle.dumps(make(), protocol))
    (STORED / "bots.pickle").write_bytes(pickle.dumps(make_bots()))
