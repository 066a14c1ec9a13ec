"""The one scan of lines and tokens, and what the quality rules count from it."""
