"""What an agent is given, and when: the core, scopes, and the frame around them."""
