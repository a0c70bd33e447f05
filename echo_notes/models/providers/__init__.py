"""What speech and chat providers share: their table, one way to call them, and their errors."""
