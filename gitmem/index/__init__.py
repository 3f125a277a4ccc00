"""The search index, which is derived from git, and the state that stays on this machine."""
