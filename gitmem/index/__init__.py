"""What is derived from git, or kept beside it, to answer quickly."""
