"""Keep imported memories up to date with the files that they came from."""
