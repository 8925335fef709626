"""The web viewer: its pages, the JSON behind them, and the same pages as one offline file."""
