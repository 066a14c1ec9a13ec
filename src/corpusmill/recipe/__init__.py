"""Recipes: what to read, and what to do with it."""
