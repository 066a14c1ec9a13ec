"""Models that stages run."""
