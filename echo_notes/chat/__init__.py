"""Saved conversations with the vault."""
