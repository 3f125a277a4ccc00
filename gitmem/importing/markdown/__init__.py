"""Split Markdown into statements that keep their meaning."""
