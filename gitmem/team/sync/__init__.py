"""`gitmem sync`: share the memory through a remote."""
