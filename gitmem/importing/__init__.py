"""Other tools' files and transcripts as memories, kept in step with their files."""
