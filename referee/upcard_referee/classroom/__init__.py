"""`upcard grade`: play every student against benchmarks, and write grades and feedback."""
