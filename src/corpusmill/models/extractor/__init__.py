"""This package holds the learned model that tells a page's main text from its boilerplate."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("extractor.npz")
