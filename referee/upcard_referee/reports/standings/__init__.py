"""The standings: computed from stored games, then shown as tables, JSON or CSV."""
