"""Finds the recordings that nobody has asked for yet, for `watch` and the sweep."""
