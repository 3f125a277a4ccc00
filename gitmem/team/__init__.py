"""Working as a team: the check of commits, proposals, sync and git hooks."""
