"""Whatever the user gives, read as paragraphs."""
