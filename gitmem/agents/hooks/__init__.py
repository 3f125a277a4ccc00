"""Follow a conversation through its hooks: serve it, and learn from what happens in it."""
