"""A bot before it runs: how it is named, which files it has, and which packages it needs."""
