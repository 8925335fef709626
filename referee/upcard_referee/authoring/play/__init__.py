"""`upcard play`: a person plays against bots, in the browser."""
