"""How long work may wait. An agent is held up by each hook, so a hook waits for almost nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PATIENT_SECONDS = 120.0
_HURRIED_SECONDS = 1.0

_hurried = ContextVar("hurried", default=False)


@contextmanager
def hurried() -> Iterator[None]:
    """Inside, locks are soon given up on, and the model is used only if it is at hand."""
    token = _hurried.set(True)
    try:
        yield
    finally:
        _hurried.reset(token)


def is_hurried() -> bool:
    return _hurried.get()


def lock_seconds() -> float:
    return _HURRIED_SECONDS if is_hurried() else _PATIENT_SECONDS
