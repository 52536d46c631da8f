"""The reason for a call's failure, where anyone may be told it although the call is inside a function."""

from tabwire.core.runs.run import Run


def give_reason(run: Run, path: str, reason: str) -> None:
    run.record(f"reason:{path}", reason)


def reason_for(run: Run, path: str) -> str | None:
    reason: str | None = run.journal.get(f"reason:{path}")
    return reason
