"""Every expected failure, in a tree that branches by what the caller should do next.

A message names the cause and the remedy. It is shown, stored and logged, so it holds no secret and no record data.
"""

from datetime import timedelta

# This is how long a client sends nothing after a refused login. By then the engine has decided what may be tried again.
LOGIN_HOLD = timedelta(seconds=2)


class NsexportError(Exception):
    """This failure is expected. Unless a subclass says otherwise, trying again unchanged would fail the same way."""


class UsageError(NsexportError):
    """The call, the configuration or the credentials are wrong."""


class NoCredentialsError(UsageError):
    """A new stack has no credentials until someone stores them."""

    def __init__(self) -> None:
        super().__init__(
            "No NetSuite credentials are stored yet, so triggers are skipped. Store them with `nsexport credentials`."
        )


class TransientError(NsexportError):
    """The failure may be gone at the next try."""


class SecretDeniedError(TransientError):
    """The caller may not read the secret. The workers, under their own role, still may."""


class RequestAbandonedError(TransientError):
    """No reply came in time. NetSuite may still be working on the request, which then still counts as in flight."""


class ThrottledError(NsexportError):
    """NetSuite or the event bus has no room for another request. The work waits, and uses up no try."""


class LoginRefusedError(NsexportError):
    """NetSuite refused the credentials. A few more refusals would lock the user, so only the engine may try again."""

    def __init__(self, message: str, *, refusal_id: str, is_final: bool, follows_acceptance: bool) -> None:
        super().__init__(message)
        # A call that the client held back bears the id of the refusal that caused the hold.
        self.refusal_id = refusal_id
        # NetSuite named a cause that cannot pass.
        self.is_final = is_final
        # NetSuite had accepted an earlier login of this client.
        self.follows_acceptance = follows_acceptance


class RefusedError(NsexportError):
    """NetSuite understood the request and will not serve it."""

    def __init__(self, message: str, *, status: int, code: str, detail: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        # The detail is in the account's language, so it may improve a remedy but never decide an outcome.
        self.detail = detail


class ServerFailedError(TransientError):
    """NetSuite kept answering 500 UNEXPECTED_ERROR, which some queries and columns always draw."""


class IncompleteError(TransientError):
    """What was read cannot be shown to be everything."""


class UserCodeError(TransientError):
    """A function of the user's raised, or hung. Its text is theirs, so it is stored and shown, and never logged."""

    def __init__(self, message: str, traceback: str) -> None:
        super().__init__(message)
        self.traceback = traceback


class NotResumableError(NsexportError):
    """What the run has read may not be published, so it cannot be carried on. The next one reads it all again."""


class LostFileError(NotResumableError):
    """A work file cannot be used."""

    def __init__(self, key: str, fault: str) -> None:
        self.cause = f"The work file {key} is {fault}."
        super().__init__(f"{self.cause} Restore it, or make a new one with `nsexport run NAME --full`.")


class MissingFileError(LostFileError, FileNotFoundError):
    def __init__(self, key: str) -> None:
        super().__init__(key, "missing")


class DamagedFileError(LostFileError):
    def __init__(self, key: str) -> None:
        super().__init__(key, "damaged")


class DamagedItemError(NsexportError):
    def __init__(self, partition: str, key: str) -> None:
        super().__init__(
            f"The item {key} of the partition {partition} in nsexport's table is damaged. Restore the table from a "
            'backup, or delete the item as docs/guides/runbook.md describes under "Damaged state".'
        )


class ColumnNameError(NsexportError):
    """A column has no name of its own under which to be published."""


class NoCurrentStateError(NsexportError):
    """A published file or manifest that the current state is made of is missing or damaged."""


class SourceEmptyError(NsexportError):
    """A source that had rows shows none, which is also how NetSuite answers a role that lost a permission."""
