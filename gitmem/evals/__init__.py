"""Cases made from failures, and the running of them."""
