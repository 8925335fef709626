"""`upcard watch` in the terminal."""
