"""`gitmem connect`: put gitmem in an agent's settings, and take it out again."""
