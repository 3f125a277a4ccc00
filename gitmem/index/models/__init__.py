"""The small models that run on this machine. Every caller must be able to do without them."""
