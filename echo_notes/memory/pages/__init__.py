"""The Markdown pages of memory: the inbox, profiles, actions and context packages."""
