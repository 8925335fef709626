"""The referee and the `upcard` command. Nothing in this package is a public Python API."""
