"""Scores from trained models, and selection by any score."""
