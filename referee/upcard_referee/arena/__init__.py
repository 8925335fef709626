"""A standing round robin that takes bots over the network, and its entrants' side of it."""
