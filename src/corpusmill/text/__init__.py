"""Compiled loops over UTF-8 text, and masking."""
