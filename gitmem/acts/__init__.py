"""What callers ask for. Each act is decided in full, and then handed to the write path."""
