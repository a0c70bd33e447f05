"""Proposes memory candidates from meetings, chats, agents and the user's corrections."""
