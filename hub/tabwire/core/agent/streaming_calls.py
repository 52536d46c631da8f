"""Shows a chat's clients the arguments of each call while the model is still writing them."""

import asyncio
from collections.abc import Callable, Mapping

from pydantic_core import from_json

from tabwire.core.runs.run import Run
from tabwire.core.tools.tool import INSTANCE, Bound
from tabwire.core.tools.variables import redact
from tabwire.errors import Invalid
from tabwire.models.interface import CallDelta
from tabwire.protocol.frames import Streaming
from tabwire.values import Json, JsonObject, checked

_INTERVAL_SECONDS = 0.05
"""Each frame holds all of a call's arguments so far, so frames are spaced out. A quick reply sends none."""


def partial_arguments(bound: Bound, text: str, secrets: list[Json]) -> JsonObject | None:
    """What the model has written, without the parameters that the bot sets. None if it cannot be read or carried."""
    try:
        arguments = checked(from_json(text or "{}", allow_inf_nan=False, allow_partial="trailing-strings"))
    except (ValueError, TypeError, Invalid):
        return None
    if not isinstance(arguments, dict):
        return None
    left_out = {*bound.binding.parameters, *([INSTANCE] if bound.several else [])}
    own = {name: value for name, value in bound.model_schema.restore(arguments).items() if name not in left_out}
    shown: JsonObject = redact(own, secrets)
    return shown


class StreamingCalls:
    """For one reply. Nothing here is stored, checked or run: the gate sees a call only once it is whole."""

    def __init__(
        self, run: Run, path: str, tools: Mapping[str, Bound], secrets: Callable[[], list[Json]], most_chars: int
    ) -> None:
        self._run = run
        self._path = path
        self._tools = tools
        self._secrets = secrets
        self._most_chars = most_chars
        self._unsent: dict[int, CallDelta] = {}
        self._shown: dict[int, Streaming] = {}
        self._timer: asyncio.TimerHandle | None = None

    def write(self, delta: CallDelta) -> None:
        self._unsent[delta.index] = delta
        self._timer = self._timer or asyncio.get_running_loop().call_later(_INTERVAL_SECONDS, self._send)

    def finish(self, made: int) -> None:
        """The first `made` calls go on to the gate, whose events replace them on the screen. The rest are withdrawn."""
        if self._timer:
            self._timer.cancel()
        for index, frame in self._shown.items():
            self._run.conversation.subscribers.finish_call(frame, erase=index >= made)
        self._timer, self._unsent, self._shown = None, {}, {}

    def _send(self) -> None:
        run, secrets = self._run, self._secrets()
        unsent, self._unsent, self._timer = self._unsent, {}, None
        for index, delta in unsent.items():
            bound, id = self._tools.get(delta.name), run.id_at(f"{self._path}/{index}")
            if bound is None or id in run.conversation.state.calls:
                continue
            arguments = partial_arguments(bound, delta.arguments[: self._most_chars], secrets)
            if arguments is None or (index in self._shown and self._shown[index].arguments == arguments):
                continue
            tool = bound.tool
            self._shown[index] = Streaming(
                conversation=run.conversation.id,
                run=run.id,
                id=id,
                tool=tool.ref,
                name=tool.name,
                title=tool.title,
                arguments=arguments,
            )
            run.conversation.subscribers.write_call(self._shown[index])
