"""The inner loops of the learned models."""
