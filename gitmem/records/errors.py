"""Expected failures. Each message names the cause and, where there is one, the fix."""


class GitmemError(Exception):
    """Base of every failure that gitmem expects. Nothing was written, unless it says so."""


class InvalidInput(GitmemError):
    """A text, field, date or file cannot be read as what it should be."""


class NotFound(GitmemError):
    """No memory or commit answers to this name, or several do."""


class Refused(GitmemError):
    """The request is understood, but a rule forbids it."""


class StoreError(GitmemError):
    """The repository or a store cannot be opened or written."""


class CheckFailed(GitmemError):
    """A memory's check ran and failed. The attempt has been committed."""
