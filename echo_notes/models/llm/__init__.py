"""The one client for language models, and transcripts cut to fit them."""
