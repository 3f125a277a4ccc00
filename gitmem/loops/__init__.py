"""Loops that must close: holds, predictions, frictions, regressions and improvements."""
