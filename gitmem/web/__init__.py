"""`gitmem ui`: a local web page that calls `Memory` and shows the results."""
