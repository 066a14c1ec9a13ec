"""People read a sample, and say which documents are fit to train on."""
