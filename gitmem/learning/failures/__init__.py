"""What a failed command says about the memories that it used."""
