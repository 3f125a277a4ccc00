"""The audit log, read back: what happened to a memory, and why."""
