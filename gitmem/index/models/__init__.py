"""The small models that run on this machine. gitmem must also work without them."""
