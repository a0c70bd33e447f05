"""Live recordings: capture sessions, dictation and the meeting assistant."""
