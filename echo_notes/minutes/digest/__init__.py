"""The digest: what a language model read in a meeting, and what code found to bear it out."""
