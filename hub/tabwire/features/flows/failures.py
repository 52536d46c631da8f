"""Why a function failed: in full for its authors, and without its blocks' values for everyone else."""

from tabwire.core.runs.run import Run
from tabwire.errors import Forbidden, Invalid, RateLimited, StorageError, TabwireError, TooLarge
from tabwire.features.objects.holds import Held
from tabwire.features.objects.store import ChangedMeanwhile
from tabwire.features.objects.versions import TypeChanged
from tabwire.messages import phrase

FAILED = phrase("flows.failed")


class Failed(Invalid):
    """`public` is a version of the message that quotes no argument or result."""

    def __init__(self, message: str, public: str | None = None) -> None:
        super().__init__(message)
        self.public = public or message


class BlockFailed(Failed):
    """Its message already says which block."""


class OutcomeUnknown(Failed):
    """A write may or may not have happened."""


def public_message(error: TabwireError) -> str:
    if isinstance(error, Failed):
        return error.public
    if isinstance(error, Held | ChangedMeanwhile | TypeChanged):
        return phrase("flows.edit_conflict")
    return str(error) if isinstance(error, Forbidden | RateLimited | StorageError | TooLarge) else FAILED


def message_for(run: Run, error: TabwireError) -> str:
    """The full message for an author, and the public one for anyone else."""
    return str(error) if "author" in run.person.scopes else public_message(error)
