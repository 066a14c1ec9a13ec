"""Mixing laws: from finished runs to the best mixture. They need NumPy and SciPy only."""
