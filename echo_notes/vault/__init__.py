"""Reading and writing the Obsidian vault."""
