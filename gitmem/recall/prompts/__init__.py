"""What a person's prompt says, going by English wording."""
