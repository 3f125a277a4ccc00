"""What a prompt, a command or an error says. Pure functions of text."""
