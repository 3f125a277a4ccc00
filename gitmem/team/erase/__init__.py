"""Take a leaked secret or personal detail out of history, here and in every clone."""
