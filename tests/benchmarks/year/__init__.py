"""A simulated year of a busy project, with the learning loop on and off."""
