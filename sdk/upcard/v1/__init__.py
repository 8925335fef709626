"""Code generated from proto/upcard/v1."""
