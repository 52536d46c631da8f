"""Traces are switched on by the standard `OTEL_*` variables. Without them, nothing else here is imported."""

import asyncio
import logging
import os
from collections.abc import Mapping
from contextlib import AsyncExitStack

from tabwire.core.agent.bots import Bots
from tabwire.core.tools.variables import Variables
from tabwire.features import Feature, Parts
from tabwire.models.registry import Models

logger = logging.getLogger(__name__)

_CAPTURES_IN_SPANS = ("true", "span_only", "span_and_event")


def is_switched_on(environ: Mapping[str, str]) -> bool:
    """What the hub cannot honour is logged and not refused: the variables may be meant for an app that mounts it."""

    def otlp(name: str) -> str | None:
        return environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environ.get(f"OTEL_EXPORTER_OTLP_{name}")

    exporters = environ.get("OTEL_TRACES_EXPORTER", "").lower().replace(",", " ").split()
    if environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or "none" in exporters:
        return False
    if not exporters and not otlp("ENDPOINT"):
        return False
    if (exporters and "otlp" not in exporters) or otlp("PROTOCOL") not in (None, "", "http/protobuf"):
        logger.warning(
            "Traces are off. They need OTEL_TRACES_EXPORTER=otlp, OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
        )
        return False
    return True


async def _build(bots: Bots, variables: Variables, models: Models, stack: AsyncExitStack) -> Parts:
    if not is_switched_on(os.environ):
        return Parts()
    from tabwire.features.traces.export import Exporter
    from tabwire.features.traces.tracing import Tracing

    exporter = Exporter()
    stack.push_async_callback(asyncio.to_thread, exporter.close)
    content = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower() in _CAPTURES_IN_SPANS
    tracing = Tracing(exporter, bots, variables, models, content=content)
    stack.push_async_callback(tracing.finish)
    return Parts(observers=[tracing], request_observers=[tracing.requested])


TRACES = Feature(name="traces", build=_build)
