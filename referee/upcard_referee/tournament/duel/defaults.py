"""A duel's defaults, in a module of their own so that `--help` can import them quickly."""

ELO = 20.0
