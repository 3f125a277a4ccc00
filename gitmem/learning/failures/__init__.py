"""Work out whether a failed command points to a wrong memory."""
