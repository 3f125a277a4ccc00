"""Memory for coding agents that learns, kept as Markdown on a git branch."""

__version__ = "0.1.0"
