"""The write path: check an act, and commit it."""
