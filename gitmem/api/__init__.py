"""The one API, in parts. Every door calls it."""
