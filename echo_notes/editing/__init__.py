"""What a user does to a finished transcript, and what must follow it: names, terms, corrections."""
