"""Run tournaments and read their games from Python."""

from upcard_referee.api.results import load
from upcard_referee.api.running import run_duel, run_tournament, run_tuning
from upcard_referee.errors import UpcardError

__all__ = ["UpcardError", "load", "run_duel", "run_tournament", "run_tuning"]
