"""Run a tournament: hand out its contests, and store what comes back."""
