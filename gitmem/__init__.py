"""Memory for coding agents that learns, kept as Markdown on a git branch.

The names in `__all__` are the public API; every submodule is private. They load at first use, so
that `import gitmem` costs nothing.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False  # importing `typing` would double the cost of importing gitmem
if TYPE_CHECKING:
    from gitmem.exports import *  # noqa: F403


def __getattr__(name: str) -> object:
    if name == "__all__" or name[:1].isupper():
        from importlib import import_module

        api = import_module("gitmem.exports")
        if hasattr(api, name):
            return getattr(api, name)
    raise AttributeError(f"module 'gitmem' has no attribute {name!r}")
