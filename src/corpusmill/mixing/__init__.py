"""From a corpus to training tokens."""
