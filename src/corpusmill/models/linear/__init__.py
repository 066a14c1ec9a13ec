"""The hashed n-gram linear classifier."""
