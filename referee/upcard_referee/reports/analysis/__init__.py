"""`upcard analyze`: why a bot wins and loses."""
