"""Sentences, words, numbers and dates in English and Chinese, and checking a claim by its quote."""
