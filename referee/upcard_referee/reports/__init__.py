"""What the terminal shows of stored games: standings, logs, analyses and checks."""
