"""`upcard check`: the tournament's own runner, with stacked decks and scripted opponents."""
