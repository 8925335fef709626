"""How much of a two-player result was due to the cards. docs/statistics.md explains the method.

Most modules of this package import NumPy, so import them only when luck is asked for.
"""

VERSION = 2
"""Cached luck is stored under this number. Raise it when the weights or the features change."""
