"""One process for each repository, which keeps the model and the index warm."""
