"""The arithmetic of results: ratings, luck, and the cost of decisions. It does no I/O."""
