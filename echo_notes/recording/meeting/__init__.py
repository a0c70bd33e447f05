"""The meeting assistant: answers during a call, and the summary and roll-up after it."""
