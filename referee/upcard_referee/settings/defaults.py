"""The default values of a run's options."""

GAMES = 100
MOVE_TIME = 1.0
START_TIME = 10.0
GRACE = 20.0
TABLES = 512
STRIKES = 5
MEMORY = 2048
ELO = 20.0
"""The gain that a duel looks for."""
