"""`upcard log`: list stored games, or print one of them move by move."""
