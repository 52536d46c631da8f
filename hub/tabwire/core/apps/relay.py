"""Carrying a started call to its tab, and finding out what became of it.

A page remembers the calls of its page load, so an `invoke` may be sent to that load any number of times. It is never
sent to another. Whatever cannot be learned from that load is reported as unknown.
"""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from tabwire.core.apps.navigation import Navigations, contents_of
from tabwire.core.apps.page_messages import with_key
from tabwire.core.apps.preparing import PageValues
from tabwire.core.conversations.attachments import any_attached
from tabwire.core.pairing.declarations import Command
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence, tab_of
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.runs.run import Stopped
from tabwire.core.tools.file_arguments import has_files
from tabwire.core.tools.tool import Invocation, Outcome
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.protocol.frames import Ack, Cancel, Invoke, Result
from tabwire.store.logs import Logs
from tabwire.values import JsonObject


@dataclass(slots=True)
class _PendingCall:
    tab: str
    load: str | None
    maybe_sent: bool
    commands: Mapping[str, Command] = field(default_factory=dict)
    """The app's commands, as they last were in the call's page load."""
    result: Result | None = None
    sent_on: Tab | None = None
    """The socket that a burst has sent it on."""
    on_result: Callable[[Result], None] | None = None


class Relay:
    def __init__(self, presence: Presence, groups: Groups, logs: Logs, limits: Limits) -> None:
        self._presence = presence
        self._navigations = Navigations(presence, groups, limits.navigation_seconds)
        self._logs = logs
        self._limits = limits
        self._reach_ms, self._longest_ms = round(limits.reach_seconds * 1000), round(limits.longest_run_seconds * 1000)
        self.page_values = PageValues(presence, limits.reach_seconds)
        self._pending: dict[tuple[str, int], _PendingCall] = {}

    def receive(self, tab: Tab, result: Result) -> bool:
        """False if nothing is waiting for this result."""
        pending = self._pending.get((result.call, result.attempt))
        if pending and (pending.tab, pending.load) == (tab.id, tab.load):
            if pending.result is None:
                pending.result = result
                if pending.on_result:
                    pending.on_result(result)
            return True
        return False

    async def acknowledge_if_ended(self, tab: Tab, result: Result) -> None:
        if await self._logs.has_ended(result.call):  # Until then the page must keep it: a run may yet ask.
            tab.send(Ack(call=result.call, attempt=result.attempt))

    def send(self, app: App, call: JsonObject, timeout: int, on_result: Callable[[Result], None]) -> None:
        """Send a burst's call, once. The burst must then `forget` it or `keep_for_run` it."""
        tab, id = app.tab, call["id"]
        self._pending[id, 1] = _PendingCall(tab.id, tab.load, True, app.commands, None, tab, on_result)
        frame = {"type": "invoke", "call": id, "attempt": 1, "app": app.ref.name, "command": call["name"]}
        expires = call["started_at"] + self._reach_ms + min(app.busy_ms, self._longest_ms)
        frame |= {"arguments": call["arguments"], "expires": expires, "timeout": timeout}
        if call.get("read_only"):
            frame["read_only"] = True
        app.busy_ms += timeout
        tab.send(frame)

    def forget(self, app: App, call: str, timeout: int) -> None:
        del self._pending[call, 1]
        app.busy_ms -= timeout

    def keep_for_run(self, app: App, call: str, timeout: int) -> None:
        """Keep what is known of a burst's call, its result included, for the run that is about to `invoke` it."""
        app.busy_ms -= timeout
        pending = self._pending[call, 1]
        pending.on_result = None

        def drop_unclaimed() -> None:
            if self._pending.get((call, 1)) is pending and pending.on_result is None:
                del self._pending[call, 1]

        asyncio.get_running_loop().call_later(self._limits.reload_seconds, drop_unclaimed)

    def acknowledge(self, tab: str, call: str, attempt: int) -> None:
        """Let the page forget a result, now that the outcome is stored."""
        if found := self._presence.tabs.get(tab):
            found.send({"type": "ack", "call": call, "attempt": attempt})

    async def invoke(self, invocation: Invocation, command: str, undo: str | None = None) -> Outcome:
        call = invocation.call
        assert call.app and call.started_at
        app = self._presence.apps.get(call.app.id)
        timeout = round(invocation.seconds * 1000)
        ahead = min(app.busy_ms if app else 0, self._longest_ms)
        # A page fetches a call's files before it starts the handler.
        files = any_attached(invocation.run.conversation) and has_files(invocation.arguments)
        reach = max(self._reach_ms, timeout) if files else self._reach_ms
        frame = Invoke(
            call=call.id,
            attempt=invocation.attempt,
            app=call.app.name,
            command=command,
            arguments=invocation.arguments,
            expires=call.started_at + reach + ahead,
            timeout=timeout,
            seen=invocation.seen,
            read_only=call.read_only or None,
            prepared=True if call.applied is not None and not undo else None,
            undo=undo,
            files=files or None,
        )
        key = (call.id, invocation.attempt)
        seconds = (timeout + ahead) / 1000
        if pending := self._pending.get(key):  # A burst sent it.
            seconds -= (invocation.run.conversation.clock() - call.started_at) / 1000
        else:
            pending = self._pending[key] = _PendingCall(tab_of(call.app.id), call.load, maybe_sent=invocation.resumed)
            seconds += self._limits.reload_seconds if invocation.resumed else 0
        before = None if invocation.resumed and not pending.sent_on else contents_of(app.tab if app else None)
        if before and pending.sent_on:  # The page may have navigated since the burst sent the call.
            before[call.app.name] = before[call.app.name]._replace(commands=pending.commands)
        changed = asyncio.Event()
        pending.on_result = lambda _: changed.set()
        unwatch = self._presence.watch(pending.tab, changed.set)
        if app:
            app.busy_ms += timeout
        try:
            outcome = await self._send_and_wait(invocation, pending, changed, frame, seconds)
            if pending.result and pending.result.navigating:
                await self._navigations.await_document(invocation.run, pending.tab, pending.load)
            elif pending.result and pending.result.route:
                await self._navigations.await_route(invocation.run, pending.tab, pending.result.route, before)
            return outcome
        finally:
            unwatch()
            del self._pending[key]
            if app:
                app.busy_ms -= timeout

    async def _send_and_wait(
        self, invocation: Invocation, pending: _PendingCall, changed: asyncio.Event, frame: Invoke, seconds: float
    ) -> Outcome:
        run, call = invocation.run, invocation.call
        try:
            async with run.stoppable(seconds):
                await self._exchange(invocation, pending, changed, frame)
            why: str = phrase("call.page_closed")
        except (Stopped, TimeoutError):
            why = run.state.stop_reason or phrase("call.timed_out", seconds=invocation.seconds)
            if not pending.maybe_sent:
                return Outcome("not_run", message=why)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._limits.abort_seconds):
                    await self._exchange(invocation, pending, changed, Cancel(call=frame.call, attempt=frame.attempt))
            if pending.result is None:
                return Outcome("unknown", message=phrase("call.already_started", why=why) if run.stopping else why)
            if pending.result.status != "ok":  # A handler that throws on being aborted may have done part of its work.
                begun = pending.result.status not in ("not_run", "stale")
                return replace(self._reported(pending), status="unknown" if begun else "not_run", message=why)
        if pending.result is None or (pending.result.status == "unknown" and pending.result.navigating):
            # The page runs whatever it has under that name, which it may have declared anew while the call was sent.
            declared = pending.commands.get(frame.command)
            only_read = call.read_only and (declared is None or declared.declaration.read_only)
            return Outcome("again" if only_read or not pending.maybe_sent else "unknown", message=why)
        return self._reported(pending)

    async def _exchange(
        self, invocation: Invocation, pending: _PendingCall, changed: asyncio.Event, frame: Invoke | Cancel
    ) -> None:
        """Send the frame on each socket of the call's page load, until it answers or is gone for good."""
        assert invocation.call.app
        id, told, pending.sent_on = invocation.call.app.id, pending.sent_on, None
        while pending.result is None:
            tab = self._presence.tabs.get(pending.tab)
            if tab and tab.load != pending.load:
                return
            app: App | None = self._presence.apps.get(id)
            if app:
                pending.commands = app.commands
            if app and app.tab is not told:
                told, pending.maybe_sent = app.tab, True
                app.tab.send(frame)
            if app is None and not pending.maybe_sent:
                return
            changed.clear()
            try:
                async with asyncio.timeout(None if tab and (app or tab is told) else self._limits.reload_seconds):
                    await changed.wait()
            except TimeoutError:
                return

    def _reported(self, pending: _PendingCall) -> Outcome:
        result = pending.result
        assert result
        acknowledge = partial(self.acknowledge, pending.tab, result.call, result.attempt)
        if result.status == "stale":
            return Outcome("again", message=phrase("call.state_kept_changing"), once_stored=acknowledge)
        return Outcome(result.status, result.value, with_key(result.message), result.undo, acknowledge)
