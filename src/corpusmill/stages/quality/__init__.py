"""Rules that tell prose from junk."""
