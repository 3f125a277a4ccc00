"""The local page: a door that calls `Memory` and draws what comes back."""
