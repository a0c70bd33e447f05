"""A meeting as a document to send: Markdown, text, a web page, Word or PDF."""
