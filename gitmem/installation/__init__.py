"""What gitmem puts on a machine and in a repository: setting it up, and taking it away."""
