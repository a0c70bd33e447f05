"""Models and providers: downloads, keys, the chat model client and the outbound gate."""
