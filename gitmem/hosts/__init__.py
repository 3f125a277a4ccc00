"""What each agent's program sends, expects and keeps on disk."""
