"""What a memory is and how it may change. Pure: nothing here reads a file or a clock."""
