"""An agent's calls to its own tools, as rows in the chat. The hub only hears of them."""

from contextlib import suppress

from tabwire.core.agent.outside.interrupts import NAME_CHARS, tool_ref
from tabwire.core.conversations import calls
from tabwire.core.runs.run import Run
from tabwire.core.tools import handles
from tabwire.errors import TabwireError
from tabwire.messages import shortened
from tabwire.models.ag_ui.interrupts import arguments_in
from tabwire.models.interface import OwnCall, OwnResult
from tabwire.protocol.shapes import Call, Ending
from tabwire.values import Json, loads_result


class OwnCalls:
    """For one run of the agent."""

    def __init__(
        self, run: Run, path: str, approved: dict[str, str], running: dict[str, str], shown_chars: int
    ) -> None:
        """`approved` are the calls that the person has just approved, and `running` those that the run before left
        waiting for an answer. Each has the path of a row, by the agent's id for its call."""
        self._run = run
        self._conversation = run.conversation
        self._path = path
        self._shown_chars = shown_chars
        self._approved = approved
        self.running = dict(running)
        self._count = 0

    def start(self, own: OwnCall, batch: str, source: str) -> None:
        run, given, name = self._run, arguments_in(own.arguments), own.name[:NAME_CHARS]
        path = self.running[own.id] = f"{self._path}/own{self._count}"
        self._count += 1
        shown, described = handles.for_card(self._conversation, given, given, {}, given, self._shown_chars)
        call = Call(
            id=run.id_at(path),
            run=run.id,
            batch=run.id_at(batch),
            tool=tool_ref(name),
            name=name,
            title=name,
            status="running",
            arguments=shown,
            handles=described,
            destination=source,
            started_at=self._conversation.clock(),
        )
        calls.change(self._conversation, call)

    def finish(self, result: OwnResult) -> None:
        value: Json = result.text
        with suppress(TabwireError):
            value = loads_result(result.text)
        kept = handles.abridge(self._conversation, value, self._shown_chars, admitted=False)
        status: Ending = "error" if result.error else "ok"
        message = result.error and shortened(result.error, self._shown_chars)
        fields = {"result": kept.value, "result_handle": kept.handle}
        if call := self._take(self.running, result.call):
            calls.end(self._conversation, call, status, message, handles=call.handles | kept.parts, **fields)
        elif call := self._take(self._approved, result.call):
            fields |= {"status": status, "message": message, "handles": call.handles | kept.parts}
            calls.amend(self._conversation, call, self._run.person, **fields)

    def hold(self, id: str | None) -> str | None:
        """The call has not run, and waits for approval. Returns the path of its row, which becomes the card."""
        path = self.running.get(id or "")
        if call := self._take(self.running, id or ""):
            calls.change(self._conversation, call, status="queued", started_at=None)
        return path

    def refuse(self, id: str, message: str) -> None:
        if call := self._take(self.running, id):
            calls.end(self._conversation, call, "error", message)

    def end_running(self, message: str | None) -> None:
        for id in list(self.running):
            if call := self._take(self.running, id):
                calls.end(self._conversation, call, "unknown", message)

    def end_approved(self, status: Ending, message: str | None) -> None:
        """Correct the rows that say "done" because they were approved, when the agent never said so."""
        for id in list(self._approved):
            if (call := self._take(self._approved, id)) and call.result is None:
                calls.amend(self._conversation, call, self._run.person, status=status, message=message)

    def _take(self, paths: dict[str, str], id: str) -> Call | None:
        return self._conversation.state.calls[self._run.id_at(paths.pop(id))] if id in paths else None
