"""The code that memories rest on, judged against the reader's own checkout."""
