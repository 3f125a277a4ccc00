"""Install gitmem's git hooks beside those of other tools."""
