"""Where tasks run: in this process, in a pool, or on Ray."""
