"""Have a model read what the user typed, and keep the standing instructions that it finds."""
