"""The learned model that tells a page's main text from its furniture."""
