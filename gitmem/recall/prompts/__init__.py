"""Which parts of a prompt a person typed, and which of its words are worth a search."""
