"""Who plays whom, in which seats and on which cards. Nothing here does I/O."""
