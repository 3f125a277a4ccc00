"""Read a shell command without running it."""
