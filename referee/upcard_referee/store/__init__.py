"""The tournament file: one SQLite database. All SQL lives in this package."""
