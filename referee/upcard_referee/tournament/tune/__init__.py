"""`upcard tune`: search a bot's parameters within a budget of games."""
