"""Learn from outcomes, failed commands, wrap-ups, evals and open loops."""
