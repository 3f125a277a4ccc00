"""What a person sees when looking the memory over. Looking is not use, so it leaves no trace."""
