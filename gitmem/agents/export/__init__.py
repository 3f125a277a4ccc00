"""Memory for agents without hooks, in the files that they load by themselves."""
