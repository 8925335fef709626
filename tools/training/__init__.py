"""Scripts that make the weights which Upcard ships. They are not part of the wheel."""
