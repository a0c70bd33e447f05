"""Atomic notes, conversations and the upkeep of the vault."""
