"""Sketches and searches that find copies of documents and passages."""
