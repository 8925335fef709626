"""A sequential test of whether one bot is better than another."""

ELO = 20.0
"""The gain that a duel looks for by default."""
