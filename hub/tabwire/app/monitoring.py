"""What an operator watches: health, readiness, metrics and logs. None of them holds a payload or a secret."""

import asyncio
import logging
import time
import traceback
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from tabwire.app.settings import Settings
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import ARRIVAL
from tabwire.core.chats.inbox import Inbox
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations, Observer
from tabwire.errors import Forbidden, TabwireError
from tabwire.messages import phrase
from tabwire.person import OWNER
from tabwire.protocol.events import CallChanged, Event, RunEnded
from tabwire.store.database import Database
from tabwire.transport.cluster.node import Node
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.values import JsonObject, dumps

if TYPE_CHECKING:
    from prometheus_client import Metric

logger = logging.getLogger("tabwire.activity")

_READY_SECONDS = 2
_PROBE_EVERY_SECONDS = 0.2
_CALL_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, float("inf"))


class _Format(logging.Formatter):
    def formatException(self, info: "logging._SysExcInfoType") -> str:
        """An exception's own text may quote a payload, so only its kind and its place are written."""
        return "".join(traceback.format_tb(info[2])) + (info[0].__name__ if info[0] else "")


class _JsonFormat(_Format):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"at": at, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        trace = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        return dumps(line | getattr(record, "fields", {}) | trace)


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    text = _Format("%(asctime)s %(levelname)s %(name)s: %(message)s")
    handler.setFormatter(_JsonFormat() if settings.log_format == "json" else text)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tabwire").setLevel(settings.log_level.upper())  # Libraries' debug lines would hold payloads.


class Monitor(Observer):
    def __init__(
        self,
        database: Database,
        credentials: Credentials,
        presence: Presence,
        conversations: Conversations,
        inbox: Inbox,
        sockets: Sockets,
        node: Node | None,
    ) -> None:
        self._database = database
        self._credentials = credentials
        self._presence = presence
        self._conversations = conversations
        self._inbox = inbox
        self._sockets = sockets
        self._node = node
        self._calls: Counter[str] = Counter()
        self._runs: Counter[str] = Counter()
        self._durations: Counter[float] = Counter()
        self._seconds = 0.0
        self._probe: asyncio.Task[bool] | None = None
        """The next one, while it waits to begin."""
        self._last_probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, RunEnded):
                self._runs[event.status] += 1
            elif isinstance(event, CallChanged) and (call := event.call).ended_at and call.undo in (None, "offered"):
                self.ended_in_burst(conversation, vars(call))

    def ended_in_burst(self, conversation: Conversation, call: JsonObject) -> None:
        self._calls[call["status"]] += 1
        if call["started_at"]:
            self._seconds += (seconds := (call["ended_at"] - call["started_at"]) / 1000)
            self._durations[_CALL_SECONDS[bisect_left(_CALL_SECONDS, seconds)]] += 1
        if logger.isEnabledFor(logging.INFO):
            fields = {
                "conversation": conversation.id,
                "call": call["id"],
                "tool": call["tool"],
                "status": call["status"],
            }
            logger.info("%s ended: %s.", call["tool"], call["status"], extra={"fields": fields})

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def readiness(self, request: Request) -> Response:
        """Anyone may ask and a probe writes, so requests share probes. Each gets one that began after it came."""
        if self._probe is None:
            self._probe = asyncio.create_task(self._can_store(self._last_probe))
        done, _ = await asyncio.wait([probe := self._probe], timeout=_READY_SECONDS)
        parts = {"database": bool(done) and probe.result(), "redis": self._node.connected if self._node else None}
        return JSONResponse(parts, 503 if False in parts.values() else 200)

    async def _can_store(self, previous: asyncio.Task[bool] | None) -> bool:
        if previous:
            await previous
        await asyncio.sleep(self._probed_at + _PROBE_EVERY_SECONDS - time.monotonic())
        self._last_probe, self._probe, self._probed_at = self._probe, None, time.monotonic()
        try:
            await self._database.probe()
        except (TabwireError, OSError):
            return False
        return True

    async def metrics(self, request: Request) -> Response:
        from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

        arrival = request.scope[ARRIVAL]
        if not (arrival.local and arrival.kind == "program"):
            token = request.headers.get("authorization", "").partition(" ")[2]
            try:
                person = await self._credentials.identify(token, arrival)
                if person.user != OWNER and "admin" not in person.scopes:
                    raise Forbidden(phrase("auth.metrics_need_token"))
            except TabwireError as error:
                return JSONResponse(error.on_wire(), error.status)
        registry = CollectorRegistry()
        registry.register(self)  # type: ignore[arg-type, unused-ignore]
        ProcessCollector(registry=registry)
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        yield GaugeMetricFamily("tabwire_sockets", "Sockets open on this node.", self._sockets.count())
        yield GaugeMetricFamily("tabwire_apps", "Apps of the people that this node serves.", len(self._presence.apps))
        yield GaugeMetricFamily("tabwire_conversations", "Conversations in memory.", self._conversations.count())
        yield GaugeMetricFamily(
            "tabwire_inbox_cards", "Calls waiting outside chats, on all nodes.", self._inbox.count()
        )
        for name, counts in (("calls", self._calls), ("runs", self._runs)):
            family = CounterMetricFamily(f"tabwire_{name}", f"{name.title()} that have ended.", labels=["status"])
            for status, count in counts.items():
                family.add_metric([status], count)
            yield family
        within = [(bound, sum(n for b, n in self._durations.items() if b <= bound)) for bound in _CALL_SECONDS]
        buckets = [(str(bound).replace("inf", "+Inf"), count) for bound, count in within]
        yield HistogramMetricFamily("tabwire_call_seconds", "From a call's start to its end.", buckets, self._seconds)
