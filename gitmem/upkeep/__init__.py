"""The nightly and weekly jobs."""
