"""The assistant in a call, and what is written after it."""
