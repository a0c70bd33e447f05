"""A spoken thought becomes a tidy, linked note."""
