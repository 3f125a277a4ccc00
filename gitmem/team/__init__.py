"""Working as a team: sync, review, the check of commits, git hooks and purges."""
