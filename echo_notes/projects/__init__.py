"""Projects across meetings: which meeting belongs to which, and their threads and actions."""
