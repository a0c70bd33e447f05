"""The `builtin` analysis provider: highlights made by selecting sentences, with no model."""

from echo_notes.minutes.builtin.selection import select_lines

__all__ = ["select_lines"]
