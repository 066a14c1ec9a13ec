"""One shard's way along its chain, and the tables that come of it."""
