"""What the memory has to say about a change to the code."""
