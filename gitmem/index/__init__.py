"""What is derived from git, or kept beside it on this machine, to answer quickly."""
