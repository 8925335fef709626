"""A bot process: load the bot, dial the referee, answer its batches."""
