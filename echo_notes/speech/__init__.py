"""Recognisers and subtitle import: everything that yields timed words."""
