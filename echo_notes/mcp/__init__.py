"""The MCP server: recall and memory for an agent, with all that is private withheld."""
