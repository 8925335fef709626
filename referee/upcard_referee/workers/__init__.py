"""Floors in processes of their own, for `--jobs` and for the machines of a cluster."""
