"""Asking language models: where they are, what they cost, and what they have already answered."""
