"""The arithmetic of results: ratings, luck, and the duel's test. It does no I/O."""
