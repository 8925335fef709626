"""The protocol's messages, made from a game and read back for a bot. No I/O."""
