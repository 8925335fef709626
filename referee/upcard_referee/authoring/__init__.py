"""The tools of a bot's author: `new`, `check`, `debug` and `play`."""
