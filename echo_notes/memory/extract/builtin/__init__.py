"""The `builtin` memory provider: claims made by selecting sentences, with no model."""

from echo_notes.memory.extract.builtin.selection import select_claims, select_typed_claims

__all__ = ["select_claims", "select_typed_claims"]
