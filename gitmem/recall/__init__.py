"""The read path: candidates, the gate, rank, pack."""
