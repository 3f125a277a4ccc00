"""Use that is not committed: reads, conversations, hits and doubts. It stays on this machine."""
