"""Find the bots in what people hand in: course downloads, archives and notebooks."""
