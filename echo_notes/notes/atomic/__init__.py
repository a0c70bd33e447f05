"""Atomic notes: made from any source, linked to their neighbours, and kept on a map."""
