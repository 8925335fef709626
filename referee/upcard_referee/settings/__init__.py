"""Settings as users give them: on the command line and in TOML files."""
