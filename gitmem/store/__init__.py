"""Git: objects, refs and history."""
