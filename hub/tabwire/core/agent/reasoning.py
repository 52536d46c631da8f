"""A model's readable reasoning for one reply. It is streamed and stored only for a bot that shows it."""

from tabwire.core.runs.run import Run
from tabwire.models.interface import Block, Thought
from tabwire.protocol.events import ReasoningAdded


class Reasoning:
    __slots__ = ("_closed", "_open", "_path", "_run", "_shown", "_stored")

    def __init__(self, run: Run, path: str, *, shown: bool) -> None:
        self._run = run
        self._path = path
        self._shown = shown
        self._closed: list[str] = []
        self._open: list[str] = []
        self._stored = ""

    def write(self, text: str) -> None:
        if self._shown:
            gap = "\n\n" if self._closed and not self._open else ""
            self._run.conversation.subscribers.write(self._run.id, self._id, gap + text, reasoning=True)
            self._open.append(text)

    def take_from(self, block: Block) -> Block:
        """The block as the model's history keeps it: a thought needs only its `native` form there."""
        if block["type"] != "thought":
            return block
        if self._shown and (text := (block.get("text") or "".join(self._open)).strip()):
            self._closed.append(text)
        self._open.clear()
        return Thought(type="thought", native=block["native"])

    def store(self) -> None:
        """Append what there is so far. Call it before the words and calls that it led to are appended."""
        if self._shown and (text := "\n\n".join([*self._closed, "".join(self._open)]).strip()) != self._stored:
            self._stored = text
            self._run.conversation.append(ReasoningAdded(id=self._id, run=self._run.id, text=text))

    def finish(self) -> None:
        """What was streamed and not stored is withdrawn."""
        if self._shown:
            self._run.conversation.subscribers.finish(self._run.id, self._id, erase=not self._stored)

    @property
    def _id(self) -> str:
        return self._run.id_at(f"{self._path}/reasoning")
