"""Each agent's one-shot command, with no tools and no hooks.

A provider is one line that says where an agent sends words. It holds no secret. Each agent's module
has `MODEL`, `provider_of` for a hook, `reaches` for a command in an empty folder, and `ask`.
"""
