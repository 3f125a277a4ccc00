"""Learning from what happens: outcomes, failed commands, wrap-ups, evals and open loops."""
