"""Coding agents: connecting them, answering their hooks, and exporting to their files."""
