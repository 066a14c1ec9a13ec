"""Runs a recipe: plans it, caches its work, shuffles, and writes the ledger and the corpus."""
