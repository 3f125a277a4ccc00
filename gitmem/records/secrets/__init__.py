"""Find credentials in a text."""
