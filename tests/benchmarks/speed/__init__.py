"""What gitmem costs, beside its peers, from a hundred memories to a hundred thousand."""
