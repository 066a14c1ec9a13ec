"""Scores from trained models, and selection by any score."""

__all__: list[str] = []
