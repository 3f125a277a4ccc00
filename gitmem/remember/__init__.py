"""Every change of a memory, and the one way to commit or propose it."""
