"""Plain-Python cleaning of books, papers and wiki pages. Every pattern takes linear time."""
