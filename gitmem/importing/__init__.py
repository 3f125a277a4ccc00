"""Import other tools' files and transcripts as memories, and keep them up to date."""
