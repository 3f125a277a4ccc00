"""What runs inside a peer's environment, where gitmem cannot be imported."""
