"""`report`: a week of meetings, memory and use, counted by code."""
