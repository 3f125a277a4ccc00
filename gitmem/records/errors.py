"""Expected failures. Each message names the cause and, where there is one, the fix."""


class GitmemError(Exception):
    """Base of every failure that gitmem expects. Nothing was written, unless it says so.

    `cause` says what is wrong and `fix` what to do about it. Where the fault is in a file, `line`
    and `field` say where.
    """

    def __init__(
        self, cause: str, fix: str = "", *, line: int | None = None, field: str = ""
    ) -> None:
        super().__init__(f"{cause}; {fix}" if fix else cause)
        self.cause, self.fix, self.line, self.field = cause, fix, line, field

    def within(self, opening: str, *, line: int | None = None, field: str = "") -> "InvalidInput":
        """Return the same error with `opening` before its cause, to say where it happened."""
        return InvalidInput(
            opening + self.cause, self.fix, line=line or self.line, field=field or self.field
        )


class InvalidInput(GitmemError):
    """A text, field, date or file is not valid."""


class NotFound(GitmemError):
    """No memory or commit matches the name, or several do."""


class Refused(GitmemError):
    """The request is understood, but a rule forbids it."""


class StoreError(GitmemError):
    """The repository or a store cannot be opened or written."""


class CheckFailed(GitmemError):
    """A memory's check ran and failed. The attempt has been committed."""
