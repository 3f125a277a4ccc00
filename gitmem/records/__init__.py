"""What a memory is and how it may change. Nothing here reads a file or the clock."""
