"""From what a user names as a bot to a frozen copy that can be launched."""
