"""Setting a vault up, and checking the set-up."""
