"""Train the luck model from nothing: `python -m tools.training.luck`."""
