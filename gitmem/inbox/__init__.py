"""What waits for a person, the verdicts that they can give, and what each would do."""
