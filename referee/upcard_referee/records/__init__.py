"""The stored facts about bots and games, as plain values."""
