"""Why a bot wins and loses: its decisions, compared with those of a reference bot."""
