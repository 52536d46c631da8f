"""What a run has done so far, read from its conversation's log."""

from collections.abc import Iterator
from typing import Literal

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.records import RunCreated, StepDone
from tabwire.core.runs.privacy import visible_call
from tabwire.documented import Documented
from tabwire.features.flows.context import BODY, was_skipped
from tabwire.features.flows.interpreter import abridged
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.values import Json, JsonObject

RUN = "run"
"""The id of the one run in its conversation, and the root of its paths."""
TOP = f"{RUN}/{BODY}/"
PUBLIC_ERROR = "public_error"
"""The journal's key for why the run failed, in words that quote no block's values."""
_MOST_BLOCKS = 1_000

RunStatus = Literal["running", "waiting", "done", "stopped", "failed"]


class BlockReport(Documented):
    """A large input or output is a sample."""

    path: str
    name: str
    block: str
    status: Literal["running", "done", "failed", "reused", "not_sent"]
    """`not_sent` is a write that a test run left out."""
    input: Json = None
    output: Json = None
    error: str | None = None
    milliseconds: int | None = None


class ObjectEdit(Documented):
    type: str
    key: str
    before: JsonObject | None
    after: JsonObject | None


class RunReport(Documented):
    id: str
    """Also the id of its conversation."""
    status: RunStatus
    output: Json = None
    error: str | None = None
    waiting: list[Call] = []
    """The calls that wait for approval or for a pairing."""
    edits: list[ObjectEdit] = []
    """For a test run: the edits that were not applied."""
    blocks: list[BlockReport] = []
    """For authors: the first thousand, in the order in which they began, and any that failed."""


def journal_of(conversation: Conversation) -> JsonObject:
    """The run's journal, rebuilt from the event log, since a run's in-memory state is dropped when it ends."""
    records = (record for _, record in conversation.stored_records() if isinstance(record, StepDone))
    return {step.path: step.value for step in records if step.run == RUN}


def was_test(conversation: Conversation) -> bool:
    records = (record for _, record in conversation.stored_records() if isinstance(record, RunCreated))
    return any(record.input.get("test") for record in records)


def blocks_of(journal: JsonObject, root: str = RUN) -> Iterator[BlockReport]:
    """Those of the function or chain at the path `root`."""
    top = f"{root}/{BODY}/"
    paths = [key.removeprefix("begun:") for key in journal if key.startswith(f"begun:{top}")]
    for count, path in enumerate(paths):
        begun, done = journal[f"begun:{path}"], journal.get(f"done:{path}", {})
        if count < _MOST_BLOCKS or "error" in done:
            ended = "failed" if "error" in done else "reused" if "reused" in done else "done"
            ended = "not_sent" if was_skipped(journal, path) else ended
            yield BlockReport(
                path=path.removeprefix(top),
                name=path.rpartition("/")[2],
                block=begun["block"],
                status=ended if done else "running",
                input=begun["input"],
                output=abridged(done.get("output")),
                error=done.get("error"),
                milliseconds=done["at"] - begun["at"] if done else None,
            )


def report(conversation: Conversation, reader: Person) -> RunReport:
    ending, journal = next(iter(conversation.state.endings.values()), None), journal_of(conversation)
    waiting = [visible_call(call, reader) for call in conversation.state.waiting.values()]
    plain = RunReport(
        id=conversation.id,
        status=ending.status if ending else "waiting" if waiting else "running",
        output=ending and ending.output,
        error=ending and ending.error,
        waiting=waiting,
    )
    if "author" in reader.scopes:
        return plain.model_copy(update={"edits": edits_of(journal), "blocks": list(blocks_of(journal))})
    return plain.model_copy(update={"error": journal.get(PUBLIC_ERROR, plain.error)})


def edits_of(journal: JsonObject) -> list[ObjectEdit]:
    return [ObjectEdit(**edit) for edit in journal.get("unapplied", [])]
