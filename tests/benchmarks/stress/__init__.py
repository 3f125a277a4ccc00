"""Kill gitmem at random, and crowd it, and see that nothing is lost. For Linux."""
