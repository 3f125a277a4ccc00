"""Reading the memory: search, the gate, what loads when, and `why`."""
