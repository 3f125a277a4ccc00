"""Cut Markdown into statements that keep their meaning."""
