"""Removes all that was derived from one recording, from every store."""
