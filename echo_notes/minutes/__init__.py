"""Minutes from a transcript."""
