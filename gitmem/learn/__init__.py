"""How the memory learns: what is the same, what conflicts, and what has failed."""
